// An operator of the time of Go 1.18. Its poller reads a Namespace through the cache, which is easy to miss.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

type reconciler struct {
	client.Client
	recorder record.EventRecorder
}

func main() {
	elect := flag.Bool("leader-elect", true, "")
	flag.Parse()
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Namespace:        os.Getenv("WATCH_NAMESPACE"),
		LeaderElection:   *elect,
		LeaderElectionID: "legacy-lock",
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Print(ctrl.NewControllerManagedBy(manager).
		For(&appsv1.Deployment{}).
		Owns(&corev1.Secret{}).
		Watches(&source.Kind{Type: &corev1.Service{}}, &handler.EnqueueRequestForObject{}).
		Complete(&reconciler{manager.GetClient(), manager.GetEventRecorderFor("legacy")}))
	go poll(manager.GetClient())
	log.Print(manager.Start(ctrl.SetupSignalHandler()))
}

func poll(reader client.Reader) {
	for range time.Tick(time.Minute) {
		log.Print(reader.Get(context.Background(), client.ObjectKey{Name: "default"}, &corev1.Namespace{}))
	}
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	deployment := &appsv1.Deployment{}
	if err := r.Get(ctx, request.NamespacedName, deployment); err != nil {
		return ctrl.Result{}, err
	}
	r.recorder.Event(deployment, "Normal", "Seen", "")
	if err := r.Create(ctx, &corev1.Secret{}); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.Status().Patch(ctx, deployment, client.Merge)
}
