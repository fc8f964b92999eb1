package main

import (
	"os"
	"strings"
)

func places() {
	api.Get().Namespace(os.Getenv("TARGET")).Resource("targeted").Do() // want: List targeted in $TARGET
	api.Get().Namespace(ownNamespace()).Resource("local").Do()         // want: List local in own
	api.Post().Namespace(os.Args[1]).Resource("computed").Do()         // want: Create computed in ?
	api.Post().Resource("pods").SubResource("exec").Do()               // want: Create pods/exec

	api.Get().AbsPath("/api/v1/nodes").Do()                               // want: List nodes
	api.Get().AbsPath("apis/metrics.k8s.io/v1beta1", "pods").Do()         // want: List pods
	api.Get().AbsPath("/api/v1/nodes", os.Args[1], "proxy", "stats").Do() // want: Get nodes/proxy
	api.Get().AbsPath("/metrics").Do()                                    // want: Get /metrics/get
	api.Get().AbsPath("/version").Do()                                    // want: nothing
}

func ownNamespace() string {
	if text, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace"); err == nil {
		return strings.TrimSpace(string(text))
	}
	return "default"
}
