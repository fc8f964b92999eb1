package main

import (
	"flag"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var (
	prune   = flag.Bool("prune", false, "")
	sources = flag.String("sources", "", "")
	forced  = flag.Bool("forced", false, "")
)

type controller struct{ managesSlices, elects bool }

func settings() {
	if *prune {
		api.Delete().Resource("pruned").Do() // want: DeleteCollection pruned if prune=true
	}
	if strings.ToLower(os.Getenv("MODE")) == "debugging" {
		api.Get().Resource("debugged").Do() // want: List debugged if MODE=Debugging
	}
	for _, source := range strings.Split(*sources, ",") {
		if source == "ingress" {
			api.Get().Resource("ingresses").Do() // want: List ingresses if sources=pod,ingress
		}
	}
	if maybe() {
		*forced = true
	}
	if *forced {
		api.Get().Resource("forced").Do() // want: List forced
	}

	var options []func(*controller)
	if *prune {
		options = append(options, func(c *controller) { c.managesSlices = true })
	}
	if newController(options...).managesSlices {
		api.Get().Resource("slices").Do() // want: List slices if prune=true
	}
	if newController(withElection(false)).elects {
		api.Get().Resource("leases").Do() // want: nothing
	}
	pod := &corev1.Pod{}
	kube.Create(ctx, pod) // want: Create Pod in ?
	mount(pod)
}

func withElection(elects bool) func(*controller) {
	return func(c *controller) { c.elects = elects }
}

//go:noinline
func newController(options ...func(*controller)) *controller {
	c := &controller{elects: true}
	for _, option := range options {
		option(c)
	}
	return c
}

//go:noinline
func mount(pod *corev1.Pod) {
	if !*prune && pod.Volume != nil {
		return
	}
	println()
	if pod.Volume != nil {
		api.Get().Resource("volumes").Do() // want: List volumes if prune=true
	}
}
