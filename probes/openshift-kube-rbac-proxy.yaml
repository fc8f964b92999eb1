apiVersion: rbac-probe/v1
kind: Probe
name: openshift-kube-rbac-proxy
description: OpenShift's build of kube-rbac-proxy, whose tags are OpenShift's releases
operator:
  images: [origin-kube-rbac-proxy, ose-kube-rbac-proxy, ose-kube-rbac-proxy-rhel9]
  sidecar: true
  versions: ">=4.5.0, <4.22.0"
  repository: https://github.com/openshift/kube-rbac-proxy
established:
  read: [release-4.5, release-4.21]

reconcilers:
  - name: proxy
    optional: true
    effect: degrades
    source: cmd/kube-rbac-proxy/app/kube-rbac-proxy.go
    needs:
      - {resource: tokenreviews.authentication.k8s.io, verbs: [create], when: {not: {set: --oidc-issuer}}, reason: identifies each caller}
      - {resource: subjectaccessreviews.authorization.k8s.io, verbs: [create], reason: authorizes each caller}
