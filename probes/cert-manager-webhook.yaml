apiVersion: rbac-probe/v1
kind: Probe
name: cert-manager-webhook
description: cert-manager's admission webhook
operator:
  # Third parties' DNS solvers have names like this one, so it counts only from these publishers.
  images:
    - jetstack/cert-manager-webhook
    - bitnami/cert-manager-webhook
    - bitnamilegacy/cert-manager-webhook
    - bitnamisecure/cert-manager-webhook
  module: github.com/cert-manager/cert-manager/webhook-binary
  serviceAccount: cert-manager-webhook
  auxiliary: true
  versions: ">=1.12.0, <1.22.0"
  repository: https://github.com/cert-manager/cert-manager
established:
  read: [v1.12.0, v1.15.0, v1.21.1]

settings:
  --tls-cert-file: {file: {path: $(--config), key: tlsConfig.filesystem.certFile}}
  --dynamic-serving-ca-secret-name: {file: {path: $(--config), key: tlsConfig.dynamic.secretName}}
  --dynamic-serving-ca-secret-namespace: {file: {path: $(--config), key: tlsConfig.dynamic.secretNamespace}}
  --metrics-dynamic-serving-ca-secret-name: {file: {path: $(--config), key: metricsTLSConfig.dynamic.secretName}}
  --metrics-dynamic-serving-ca-secret-namespace:
    file: {path: $(--config), key: metricsTLSConfig.dynamic.secretNamespace}
watch:
  - {is: own}

reconcilers:
  - name: serving-ca
    when: {set: --dynamic-serving-ca-secret-name, not: {set: --tls-cert-file}}
    namespaces: [$(--dynamic-serving-ca-secret-namespace)]
    effect: hangs
    source: &authority pkg/server/tls/authority/authority.go
    needs:
      - {resource: secrets, verbs: [list, watch, update], names: [$(--dynamic-serving-ca-secret-name)]}
      - {resource: secrets, verbs: [create]}
  - name: metrics-ca
    when: {set: --metrics-dynamic-serving-ca-secret-name}
    namespaces: [$(--metrics-dynamic-serving-ca-secret-namespace)]
    source: *authority
    needs:
      - {resource: secrets, verbs: [list, watch, update], names: [$(--metrics-dynamic-serving-ca-secret-name)]}
      - {resource: secrets, verbs: [create]}
  - name: approval
    needs:
      - resource: subjectaccessreviews.authorization.k8s.io
        verbs: [create]
        effect: degrades
        reason: asks whether the caller may approve a CertificateRequest
        source: internal/webhook/webhook.go
