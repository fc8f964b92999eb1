// The least program that has a closure, a goroutine, a table, an interface, a flag and a variable of the environment.
package main

import (
	"flag"
	"os"

	"k8s.io/client-go/rest"
)

type poller struct {
	client    rest.Interface
	resources []string
}

func main() {
	prune := flag.Bool("prune", false, "")
	flag.Parse()
	p := &poller{client: rest.New(), resources: []string{"secrets", "services"}}
	go p.poll()
	if *prune {
		p.client.Delete().Resource("configmaps").Do() // want: DeleteCollection configmaps if prune=true
	}
	defer func() {
		if os.Getenv("MODE") == "debugging" {
			p.client.Post().Resource("pods").SubResource("exec").Do() // want: Create pods/exec if MODE=debugging
		}
	}()
	check.run()
}

func (p *poller) poll() {
	for _, resource := range p.resources {
		p.client.Get().Resource(resource).Do() // want: List secrets; List services
	}
}

// The descriptor of a map has changed with Go's releases, and its methods follow it.
type checks map[string]rest.Interface

var check interface{ run() } = checks{"": rest.New()}

func (c checks) run() {
	c[""].Get().Resource("nodes").Do() // want: List nodes
}
