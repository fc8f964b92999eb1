apiVersion: rbac-probe/v1
kind: Probe
name: prometheus-config-reloader
description: A sidecar that reloads Prometheus when its files change, and asks nothing of the API server
operator:
  images: [prometheus-operator/prometheus-config-reloader, prometheus-config-reloader]
  sidecar: true
  versions: ">=0.69.0, <0.94.0"
  repository: https://github.com/prometheus-operator/prometheus-operator
established:
  read: [v0.69.0, v0.93.0]

# cmd/prometheus-config-reloader builds no client, though it links one.
