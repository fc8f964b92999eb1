apiVersion: rbac-probe/v1
kind: Probe
name: configmap-reload
description: A sidecar that calls a URL when a mounted volume changes, and asks nothing of the API server
operator:
  images: [jimmidyson/configmap-reload, configmap-reload]
  module: github.com/jimmidyson/configmap-reload
  sidecar: true
  versions: ">=0.3.0, <0.16.0"
  repository: https://github.com/jimmidyson/configmap-reload
established:
  read: [v0.3.0, v0.15.0]

# Its go.mod has no Kubernetes client.
