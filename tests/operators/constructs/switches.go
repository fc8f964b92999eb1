package main

import (
	"os"

	corev1 "k8s.io/api/core/v1"
)

var handed interface{}

func switches() {
	// From five types on, Go masks a hash and jumps through a table.
	switch object := handed.(type) {
	case *corev1.ConfigMap:
		kube.Delete(ctx, object) // want: Delete ConfigMap in watched
	case *corev1.Endpoints:
		kube.Delete(ctx, object) // want: Delete Endpoints in watched
	case *corev1.Node:
		kube.Delete(ctx, object) // want: Delete Node in watched
	case *corev1.Pod:
		kube.Delete(ctx, object) // want: Delete Pod in watched
	case *corev1.Secret:
		kube.Delete(ctx, object) // want: Delete Secret in watched
	case *corev1.Service:
		kube.Delete(ctx, object) // want: Delete Service in watched
	}

	// From eight numbers on, it jumps through a table too.
	switch len(os.Args) {
	case 1, 3:
		api.Get().Resource("odd").Do() // want: List odd
	case 2, 4:
		api.Get().Resource("even").Do() // want: List even
	case 5:
		println()
	case 6, 8:
		api.Get().Resource("large").Do() // want: List large
	case 7, 9:
		os.Exit(1)
	}
}
