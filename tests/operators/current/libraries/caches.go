package main

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func caches(config *rest.Config) {
	manager, _ := ctrl.NewManager(config, ctrl.Options{Cache: cache.Options{ByObject: map[client.Object]cache.ByObject{
		&corev1.Secret{}:    {Namespaces: map[string]cache.Config{"vault": {}}},
		&corev1.ConfigMap{}: {Field: fields.OneTermEqualSelector("metadata.namespace", "ops")},
	}}})
	cached := manager.GetClient()
	cached.List(ctx, &corev1.SecretList{})    // want: ReadCached Secret in ["vault"]
	cached.List(ctx, &corev1.ConfigMapList{}) // want: ReadCached ConfigMap in "ops"
	cached.List(ctx, &corev1.ServiceList{})   // want: ReadCached Service in watched

	manager.GetCache().GetInformer(ctx, &corev1.Pod{}) // want: Inform Pod in watched

	direct, _ := client.New(config, client.Options{})
	direct.List(ctx, &corev1.PodList{}, client.InNamespace("a"))     // want: List Pod in "a"
	direct.List(ctx, &corev1.ServiceList{}, client.InNamespace("b")) // want: List Service in "b"

	second, _ := client.New(config, client.Options{Cache: &client.CacheOptions{Reader: manager.GetCache()}})
	second.List(ctx, &corev1.EndpointsList{}) // want: ReadCached Endpoints in watched
}
