package main

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func objects() {
	create[corev1.Node]()
	deleteAlike(&corev1.Service{})
	for _, object := range []client.Object{&corev1.Pod{}, &corev1.Secret{}} {
		if secret, isSecret := object.(*corev1.Secret); isSecret {
			secret.Namespace = "vault"
			kube.Create(ctx, secret) // want: Create Secret in "vault"
		}
	}
	kube.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ops"}}) // want: Create Pod in "ops"
}

//go:noinline
func create[T any, P interface {
	*T
	client.Object
}]() {
	kube.Create(ctx, P(new(T))) // want: Create Node in ?
}

//go:noinline
func deleteAlike(model client.Object) {
	empty := reflect.New(reflect.TypeOf(model).Elem()).Interface().(client.Object)
	kube.Delete(ctx, empty) // want: Delete Service in ?
}
