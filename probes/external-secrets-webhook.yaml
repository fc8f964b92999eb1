apiVersion: rbac-probe/v1
kind: Probe
name: external-secrets-webhook
description: External Secrets Operator's admission webhook
operator:
  images: [external-secrets/external-secrets, external-secrets]
  module: github.com/external-secrets/external-secrets
  command: webhook
  serviceAccount: external-secrets-webhook
  auxiliary: true
  versions: ">=0.9.0, <2.10.0"
  repository: https://github.com/external-secrets/external-secrets
established:
  read: [v2.9.0]

watch:
  - {is: own}

# It judges each object by itself, and reads its certificate from a mounted file.
reconcilers:
  - name: metrics
    when: {enabled: --metrics-auth}
    source: cmd/controller/webhook.go
    needs:
      - metricsAuth: true
