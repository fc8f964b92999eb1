package main

import (
	"encoding/json"
	"os"
)

type parts struct {
	Speaker, Pools chan bool
}

type decoded struct{ Replicas int }

type serverConfig struct {
	Audit bool   `json:"audit"`
	Name  string `json:"name"`
}

func fields() {
	start(&parts{Pools: make(chan bool)})

	var data decoded
	var config serverConfig
	json.Unmarshal([]byte(os.Args[1]), &data)
	json.Unmarshal([]byte(os.Args[2]), &config)
	if data.Replicas > 0 {
		api.Get().Resource("replicas").Do() // want: List replicas
	}
	if config.Audit {
		api.Get().Resource("audits").Do() // want: List audits perhaps
	}
}

//go:noinline
func start(p *parts) {
	if p.Speaker != nil {
		api.Get().Resource("speakers").Do() // want: nothing
	}
	if p.Pools != nil {
		api.Get().Resource("pools").Do() // want: List pools
	}
}
