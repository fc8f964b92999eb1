// Package v1 stands in for the metadata of API objects.
package v1

type ObjectMeta struct {
	Name, Namespace string
}

func (meta *ObjectMeta) GetNamespace() string { return meta.Namespace }
