package main

import (
	"flag"

	"k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var lockType = flag.String("lock", "leases", "")

func elect(clientset kubernetes.Interface) {
	core, leases := clientset.CoreV1(), clientset.CoordinationV1()
	lock, _ := resourcelock.New(*lockType, "ops", "lock", core, leases, resourcelock.ResourceLockConfig{}) // want: Elect by --lock in "ops"
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{Lock: lock})
}

func serve() {
	delegated := options.NewDelegatingAuthenticationOptions()
	delegated.ApplyTo(&server.AuthenticationInfo{}, nil, nil) // want: Create tokenreviews in ? (ForScrapes); Get configmaps in "kube-system"; Inform configmaps in "kube-system"
}
