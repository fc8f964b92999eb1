// The real parsers of command lines and variables, with the stand-in for a client.
package main

import (
	"context"
	"os"

	"github.com/alecthomas/kingpin/v2"
	"github.com/alecthomas/kong"
	"github.com/kelseyhightower/envconfig"
	"github.com/urfave/cli/v3"
	"k8s.io/client-go/rest"
)

var api = rest.New()

func main() {
	byKingpin()
	byKong()
	byUrfave()
	byEnvconfig()
}

func byKingpin() {
	app := kingpin.New("operator", "")
	serve, certgen := app.Command("serve", ""), app.Command("certgen", "")
	elects := serve.Flag("elect", "").Default("true").Bool()
	switch kingpin.MustParse(app.Parse(os.Args[1:])) {
	case serve.FullCommand():
		if *elects {
			api.Get().Resource("leases").Do() // want: List leases if serve=true
		}
	case certgen.FullCommand():
		api.Post().Resource("secrets").Do() // want: Create secrets if certgen=true
	}
}

func byKong() {
	var grammar struct {
		Selector string `name:"namespace-selector"`
		Cached   bool   `default:"true"`
	}
	kong.Parse(&grammar)
	if grammar.Selector != "" {
		api.Get().Resource("namespaces").Do() // want: List namespaces if namespace-selector=a:b
	}
	if grammar.Cached {
		api.Get().Resource("configmaps").Do() // want: List configmaps
	}
}

func byUrfave() {
	drain := &cli.Command{
		Name:  "drain",
		Flags: []cli.Flag{&cli.StringFlag{Name: "namespace", Value: "ops"}},
		Action: func(_ context.Context, command *cli.Command) error {
			api.Delete().Namespace(command.String("namespace")).Resource("pods").Do() // want: DeleteCollection pods in --namespace if drain=true
			return nil
		},
	}
	(&cli.Command{Commands: []*cli.Command{drain}}).Run(context.Background(), os.Args)
}

func byEnvconfig() {
	var variables struct {
		WatchNodes bool `split_words:"true"`
	}
	envconfig.MustProcess("operator", &variables)
	if variables.WatchNodes {
		api.Get().Resource("nodes").Do() // want: List nodes if OPERATOR_WATCH_NODES=true
	}
}
