apiVersion: rbac-probe/v1
kind: Probe
name: kube-rbac-proxy
description: A sidecar that guards an endpoint, usually the metrics, with RBAC
operator:
  images: [brancz/kube-rbac-proxy, kubebuilder/kube-rbac-proxy, coreos/kube-rbac-proxy, kube-rbac-proxy]
  module: github.com/brancz/kube-rbac-proxy
  sidecar: true
  versions: ">=0.5.0, <0.22.0"
  repository: https://github.com/brancz/kube-rbac-proxy
established:
  read: [v0.5.0, v0.12.0, v0.21.0]

reconcilers:
  - name: proxy
    optional: true
    effect: degrades
    source: cmd/kube-rbac-proxy/app/kube-rbac-proxy.go
    needs:
      - {resource: tokenreviews.authentication.k8s.io, verbs: [create], when: {not: {set: --oidc-issuer}}, reason: identifies each caller}
      - {resource: subjectaccessreviews.authorization.k8s.io, verbs: [create], reason: authorizes each caller}
