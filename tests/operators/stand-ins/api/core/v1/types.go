// Package v1 stands in for the core API's types. It has the same names, and no content.
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type ConfigMap struct{ metav1.ObjectMeta }
type Endpoints struct{ metav1.ObjectMeta }
type Node struct{ metav1.ObjectMeta }
type Secret struct{ metav1.ObjectMeta }
type Service struct{ metav1.ObjectMeta }

type Pod struct {
	metav1.ObjectMeta
	Volume *string
}
