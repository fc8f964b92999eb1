module operators.test/parsers

go 1.26.0

require (
	github.com/alecthomas/kingpin/v2 v2.4.0
	github.com/alecthomas/kong v1.15.0
	github.com/kelseyhightower/envconfig v1.4.0
	github.com/urfave/cli/v3 v3.10.1
	k8s.io/client-go v0.0.0
)

require (
	github.com/alecthomas/units v0.0.0-20211218093645-b94a6e3cc137 // indirect
	github.com/xhit/go-str2duration/v2 v2.1.0 // indirect
)

replace k8s.io/client-go => ../stand-ins/client-go
