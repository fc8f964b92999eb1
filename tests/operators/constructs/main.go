// Each file of this program shows one sort of Go construct. A `want:` comment says what its line comes to.
package main

import (
	"context"
	"flag"
	"os"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	api     = rest.New()
	kube, _ = client.New(nil)
	ctx     = context.Background()
)

func main() {
	flag.Parse()
	switches()
	functions()
	containers()
	objects()
	settings()
	fields()
	places()
	escapes()
}

// maybe is true for data that no reader can know.
//
//go:noinline
func maybe() bool { return len(os.Args) > 7 }
