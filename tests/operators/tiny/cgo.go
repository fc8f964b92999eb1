// With cgo on, this makes the system's linker link the program.

package main

import "C"
