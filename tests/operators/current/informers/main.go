// A controller on client-go alone, with subcommands.
package main

import (
	"context"
	"log"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/tools/record"
)

var cronJobs = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "cronjobs"}

type controller struct {
	config    *rest.Config
	clientset kubernetes.Interface
	recorder  record.EventRecorder
	namespace string
	sources   []string
}

func main() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	c := &controller{config: config, clientset: kubernetes.NewForConfigOrDie(config)}
	run := &cobra.Command{Use: "run", Run: func(command *cobra.Command, _ []string) { c.lead(command.Context()) }}
	run.Flags().StringVarP(&c.namespace, "namespace", "n", "", "")
	run.Flags().StringSliceVar(&c.sources, "source", nil, "")
	uninstall := &cobra.Command{Use: "uninstall", RunE: func(command *cobra.Command, _ []string) error {
		return c.clientset.CoreV1().Namespaces().Delete(command.Context(), "widgets", metav1.DeleteOptions{})
	}}
	root := &cobra.Command{Use: "informers"}
	root.AddCommand(run, uninstall)
	log.Print(root.Execute())
}

func (c *controller) lead(ctx context.Context) {
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "informers-lock"},
			Client:    c.clientset.CoordinationV1(),
		},
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: c.watch},
	})
}

func (c *controller) watch(ctx context.Context) {
	broadcaster := record.NewBroadcaster()
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: c.clientset.CoreV1().Events("")})
	c.recorder = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{})

	factory := informers.NewSharedInformerFactoryWithOptions(c.clientset, 0, informers.WithNamespace(c.namespace))
	factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { c.handle(ctx, object.(*corev1.Pod)) },
	})
	for _, source := range c.sources {
		switch source {
		case "service":
			factory.Core().V1().Services().Informer()
		case "ingress":
			factory.Networking().V1().Ingresses().Informer()
		}
	}
	factory.Start(ctx.Done())

	nodes := cache.NewListWatchFromClient(c.clientset.CoreV1().RESTClient(), "nodes", "", fields.Everything())
	cache.NewSharedInformer(nodes, &corev1.Node{}, 0).Run(ctx.Done())
}

func (c *controller) handle(ctx context.Context, pod *corev1.Pod) {
	c.recorder.Event(pod, "Normal", "Seen", "")
	log.Print(c.clientset.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}))
	log.Print(c.clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, nil).DoRaw(ctx))
	log.Print(c.clientset.CoreV1().Secrets(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{}))
	log.Print(c.clientset.AppsV1().Deployments(pod.Namespace).GetScale(ctx, pod.Name, metav1.GetOptions{}))

	jobs := dynamic.NewForConfigOrDie(c.config).Resource(cronJobs).Namespace(pod.Namespace)
	log.Print(jobs.Patch(ctx, pod.Name, types.MergePatchType, nil, metav1.PatchOptions{}))
	claims := metadata.NewForConfigOrDie(c.config).Resource(corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"))
	log.Print(claims.Namespace(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}))
}
