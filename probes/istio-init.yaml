apiVersion: rbac-probe/v1
kind: Probe
name: istio-init
description: Istio's init container, which sets up or validates iptables and asks nothing of the API server
operator:
  images: [istio/proxyv2, proxyv2]
  command: istio-iptables
  sidecar: true
  versions: ">=1.18.0, <1.31.0"
  repository: https://github.com/istio/istio
established:
  read: [1.18.0, 1.30.0]

# tools/istio-iptables imports no Kubernetes client.
