package main

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "operators.test/current/api/v1"
)

// Each way to make a call has a kind of its own, so that a test can tell them apart.
type reconciler struct {
	client.Client
	live      client.Reader
	clientset kubernetes.Interface
	recorder  events.EventRecorder
	ingresses bool
	extras    bool
}

func (r *reconciler) setUp(manager ctrl.Manager) error {
	slices := &handler.TypedEnqueueRequestForObject[*discoveryv1.EndpointSlice]{}
	return ctrl.NewControllerManagedBy(manager).
		For(&v1.Widget{}).
		Owns(&appsv1.Deployment{}).
		Watches(&corev1.Secret{}, &handler.EnqueueRequestForObject{}).
		WatchesRawSource(source.Kind(manager.GetCache(), &discoveryv1.EndpointSlice{}, slices)).
		Complete(r)
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	widget := &v1.Widget{}
	if err := r.Get(ctx, request.NamespacedName, widget); err != nil {
		return ctrl.Result{}, err
	}
	r.recorder.Eventf(widget, nil, "Normal", "Seen", "Reconcile", "")
	return ctrl.Result{}, errors.Join(
		r.read(ctx, request.NamespacedName),
		r.write(ctx, widget),
		r.useSubresources(ctx, widget),
		r.useSettings(ctx, widget),
	)
}

func (r *reconciler) read(ctx context.Context, key client.ObjectKey) error {
	quota := &unstructured.Unstructured{}
	quota.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "ResourceQuota"})
	_, err := fetch[appsv1.DaemonSet](ctx, r.Client, key)
	return errors.Join(
		err,
		r.Get(ctx, client.ObjectKey{Name: key.Namespace}, &corev1.Namespace{}),
		r.Get(ctx, key, &corev1.ConfigMap{}),
		r.live.Get(ctx, key, &corev1.ServiceAccount{}),
		r.Get(ctx, key, quota),
	)
}

//go:noinline
func fetch[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, key client.ObjectKey) (P, error) {
	object := P(new(T))
	return object, reader.Get(ctx, key, object)
}

func (r *reconciler) write(ctx context.Context, widget *v1.Widget) error {
	deployment := &appsv1.Deployment{}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, deployment, func() error {
		return controllerutil.SetControllerReference(widget, deployment, r.Scheme())
	})
	for _, child := range []client.Object{&policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{}} {
		err = errors.Join(err, r.Create(ctx, child))
	}
	return errors.Join(
		err,
		r.keep(ctx, &appsv1.StatefulSet{}, true),
		r.keep(ctx, &autoscalingv2.HorizontalPodAutoscaler{}, false),
		r.DeleteAllOf(ctx, &batchv1.Job{}, client.InNamespace(widget.Namespace)),
		r.Apply(ctx, applycorev1.Service(widget.Name, widget.Namespace)),
	)
}

// keep updates for one caller and deletes for another.
//
//go:noinline
func (r *reconciler) keep(ctx context.Context, object client.Object, isWanted bool) error {
	if isWanted {
		return r.Update(ctx, object)
	}
	return r.Delete(ctx, object)
}

func (r *reconciler) useSubresources(ctx context.Context, widget *v1.Widget) error {
	exec := r.clientset.CoreV1().RESTClient().Post().Namespace(widget.Namespace).Resource("pods").SubResource("exec")
	return errors.Join(
		exec.Name(widget.Name).Do(ctx).Error(),
		r.Status().Update(ctx, widget),
		r.SubResource("eviction").Create(ctx, &corev1.Pod{}, &policyv1.Eviction{}),
	)
}

func (r *reconciler) useSettings(ctx context.Context, widget *v1.Widget) (err error) {
	if r.ingresses {
		err = r.Create(ctx, &networkingv1.Ingress{})
	}
	if r.extras {
		extra := &unstructured.Unstructured{}
		extra.SetKind(widget.Extra)
		err = errors.Join(err, r.Delete(ctx, extra))
	}
	return err
}
