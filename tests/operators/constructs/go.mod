module operators.test/constructs

go 1.18

require (
	k8s.io/api v0.0.0
	k8s.io/apimachinery v0.0.0
	k8s.io/client-go v0.0.0
	sigs.k8s.io/controller-runtime v0.0.0
)

replace (
	k8s.io/api => ../stand-ins/api
	k8s.io/apimachinery => ../stand-ins/apimachinery
	k8s.io/client-go => ../stand-ins/client-go
	sigs.k8s.io/controller-runtime => ../stand-ins/controller-runtime
)
