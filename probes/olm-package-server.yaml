apiVersion: rbac-probe/v1
kind: Probe
name: olm-package-server
description: Operator Lifecycle Manager's package-server, which serves PackageManifests
operator:
  images: [operator-framework/olm]
  module: github.com/operator-framework/operator-lifecycle-manager
  command: package-server
  serviceAccount: olm-operator-serviceaccount
  auxiliary: true
  versions: ">=0.26.0, <0.47.0"
  repository: https://github.com/operator-framework/operator-lifecycle-manager
established:
  read: [v0.26.0, v0.46.0]

watch:
  - {is: all}

informers:
  - {resource: catalogsources.operators.coreos.com, source: pkg/package-server/provider/registry.go}
  - {resource: olmconfigs.operators.coreos.com, source: &server pkg/package-server/server/server.go}

reconcilers:
  - name: startup
    optional: true
    effect: degrades
    source: *server
    needs:
      - {resource: olmconfigs.operators.coreos.com, verbs: [get], names: [cluster], reason: reads its sync interval}
      - resource: apiservers.config.openshift.io
        verbs: [get]
        names: [cluster]
        when: {version: ">=0.46.0", served: config.openshift.io, not: {set: --tls-min-version}}
        reason: reads the cluster's TLS profile
  - name: authentication
    source: *server
    needs:
      - resource: configmaps
        verbs: [get, list, watch]
        names: [extension-apiserver-authentication]
        namespaces: [kube-system]
        effect: exits
        reason: holds the CA of the API server's proxy
      - resource: tokenreviews.authentication.k8s.io
        verbs: [create]
        optional: true
        effect: degrades
        reason: only for callers that bypass the API server
  - name: authorization
    source: *server
    needs:
      - resource: subjectaccessreviews.authorization.k8s.io
        verbs: [create]
        effect: degrades
        reason: asks whether each caller may read packages
