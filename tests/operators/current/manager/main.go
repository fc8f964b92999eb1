// An operator as kubebuilder lays one out.
package main

import (
	"flag"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "operators.test/current/api/v1"
)

func main() {
	var elect, ingresses, extras bool
	var metrics string
	flag.BoolVar(&elect, "leader-elect", false, "")
	flag.BoolVar(&ingresses, "ingresses", false, "")
	flag.BoolVar(&extras, "extras", false, "")
	flag.StringVar(&metrics, "metrics-bind-address", "0", "")
	flag.Parse()

	scheme := runtime.NewScheme()
	must(v1.AddToScheme(scheme))
	options := ctrl.Options{
		Scheme:           scheme,
		LeaderElection:   elect,
		LeaderElectionID: "widget-lock",
		Metrics:          server.Options{BindAddress: metrics, FilterProvider: filters.WithAuthenticationAndAuthorization},
		Client:           client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}}}},
	}
	if namespace := os.Getenv("WATCH_NAMESPACE"); namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	must(err)

	widgets := &reconciler{
		Client:    &hooked{manager.GetClient()},
		live:      manager.GetAPIReader(),
		clientset: kubernetes.NewForConfigOrDie(manager.GetConfig()),
		recorder:  manager.GetEventRecorder("widgets"),
		ingresses: ingresses,
		extras:    extras,
	}
	must(widgets.setUp(manager))
	must(manager.Start(ctrl.SetupSignalHandler()))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
