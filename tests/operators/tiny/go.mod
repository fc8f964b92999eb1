module operators.test/tiny

go 1.18

require k8s.io/client-go v0.0.0

replace k8s.io/client-go => ../stand-ins/client-go
