apiVersion: rbac-probe/v1
kind: Probe
name: linkerd-proxy-init
description: Linkerd's init container, which sets up iptables and asks nothing of the API server
operator:
  images: [linkerd/proxy-init]
  sidecar: true
  versions: ">=2.0.0, <2.5.0"
  repository: https://github.com/linkerd/linkerd2-proxy-init
established:
  read: [v2.0.0, proxy-init/v2.4.9]

# In its repository only the CNI plugin, which is another program, imports a Kubernetes client.
