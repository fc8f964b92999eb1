apiVersion: rbac-probe/v1
kind: Probe
name: prometheus-admission-webhook
description: Prometheus Operator's admission webhook, which asks nothing of the API server
operator:
  images: [prometheus-operator/admission-webhook]
  serviceAccount: prometheus-operator-admission-webhook
  auxiliary: true
  versions: ">=0.69.0, <0.94.0"
  repository: https://github.com/prometheus-operator/prometheus-operator
established:
  read: [v0.69.0, v0.93.0]

# cmd/admission-webhook and pkg/admission build no client.
watch:
  - {is: own}
