package main

import (
	"os"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func containers() {
	children := []client.Object{}
	children = append(children, &corev1.Service{})
	if maybe() {
		children = append(children, &corev1.Secret{})
	}
	for _, child := range children {
		kube.Create(ctx, child) // want: Create Secret in ?; Create Service in ?
	}
	channelsAndMaps()
}

func channelsAndMaps() {
	updates, done := make(chan client.Object, 1), make(chan bool)
	updates <- &corev1.Pod{}
	select {
	case object := <-updates:
		kube.Delete(ctx, object) // want: Delete Pod in ?
	case <-done:
	}

	byName := map[string]client.Object{"node": &corev1.Node{}, "endpoints": &corev1.Endpoints{}}
	kube.Delete(ctx, byName["node"]) // want: Delete Node in ?

	resource := "constant"
	if maybe() {
		resource = os.Args[1]
	}
	api.Get().Resource(resource).Do() // want: List *; List constant
}
