apiVersion: rbac-probe/v1
kind: Probe
name: linkerd-proxy
description: Linkerd's proxy and the init containers in its image, which ask nothing of the API server
operator:
  # The range is open, since tags such as edge-26.8.3 and stable-2.14.10 are not of one series.
  images: [linkerd/proxy]
  sidecar: true
  versions: ">=0.0.0"
  repository: https://github.com/linkerd/linkerd2-proxy
established:
  read: [release/v2.366.0]

# Its Cargo.lock has never had a Kubernetes client, and linkerd2's proxy-identity, which starts it, imports none.
