package main

import (
	"context"
	"os/exec"
	"sort"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type byAge []int

func (byAge) Len() int      { return 2 }
func (byAge) Swap(int, int) {}
func (byAge) Less(int, int) bool {
	api.Get().Resource("ages").Do() // want: List ages
	return false
}

type job interface{ work() }

type backup struct{ name string }

func (*backup) work() {
	api.Post().Resource("backups").Do() // want: Create backups
}

// What goes into a library's container comes out as anything.
func escapes() {
	sort.Sort(byAge{1, 2})

	var store sync.Map
	store.Store("job", job(&backup{}))
	store.Store("client", kube)
	store.Store("object", &corev1.Secret{})
	if found, _ := store.Load("job"); found != nil {
		found.(job).work()
	}
	if found, _ := store.Load("client"); found != nil {
		found.(client.Client).Delete(context.TODO(), &corev1.Node{}) // want: Delete Node in ?
	}
	if found, _ := store.Load("object"); found != nil {
		kube.Create(ctx, found.(client.Object)) // want: Create * in watched
	}

	exec.Command("kubectl", "drain").Run() // want: ClusterTool("kubectl")
	exec.Command("reboot").Run()           // want: ChildProcess
}
