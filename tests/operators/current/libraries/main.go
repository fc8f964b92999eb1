// Uses of Kubernetes' real libraries that have a model. A `want:` comment says what its line comes to.
package main

import (
	"context"
	"flag"

	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
)

var ctx = context.Background()

func main() {
	flag.Parse()
	config := ctrl.GetConfigOrDie()
	clientset := kubernetes.NewForConfigOrDie(config)
	caches(config)
	otherServers(clientset)
	roles(clientset)
	owners(clientset)
	streams(config, clientset)
	elect(clientset)
	serve()
}
