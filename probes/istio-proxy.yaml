apiVersion: rbac-probe/v1
kind: Probe
name: istio-proxy
description: Istio's proxy, which talks to istiod and not to the API server
operator:
  images: [istio/proxyv2, proxyv2]
  command: proxy
  sidecar: true
  versions: ">=1.18.0, <1.31.0"
  repository: https://github.com/istio/istio
established:
  read: [1.18.0, 1.30.0]

# pilot/cmd/pilot-agent and pkg/istio-agent import no Kubernetes client.
