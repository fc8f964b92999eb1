package main

import (
	"sync"

	"k8s.io/client-go/rest"
)

type lister struct {
	api      rest.Interface
	resource string
}

func (l *lister) list() {
	l.api.Get().Resource(l.resource).Do() // want: List bound
}

type step interface {
	run()
	undo()
}

type cleaner struct{ api rest.Interface }

func (c cleaner) run() {
	c.api.Delete().Resource("cleaned").Do() // want: DeleteCollection cleaned
}

func (c cleaner) undo() {
	c.api.Post().Resource("undone").Do() // want: nothing
}

var table = []struct{ run func() }{
	{func() { api.Get().Resource("first").Do() }},  // want: List first
	{func() { api.Get().Resource("second").Do() }}, // want: List second
}

func functions() {
	call((&lister{api, "bound"}).list)
	take(cleaner{api})
	for _, row := range table {
		row.run()
	}
	go func() { api.Get().Resource("started").Do() }()     // want: List started
	defer func() { api.Get().Resource("deferred").Do() }() // want: List deferred
	new(sync.Once).Do(func() {
		api.Get().Resource("once").Do() // want: List once
	})
	count(3)
}

//go:noinline
func call(function func()) { function() }

//go:noinline
func take(s step) { s.run() }

func count(n int) {
	if n == 0 {
		api.Get().Resource("deepest").Do() // want: List deepest
		return
	}
	count(n - 1)
}
