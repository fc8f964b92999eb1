apiVersion: rbac-probe/v1
kind: Probe
name: keda-metrics-apiserver
description: KEDA's metrics server, which serves external.metrics.k8s.io
operator:
  images: [kedacore/keda-metrics-apiserver, keda-metrics-apiserver]
  serviceAccount: keda-metrics-server
  auxiliary: true
  versions: ">=2.10.0, <2.21.0"
  repository: https://github.com/kedacore/keda
established:
  read: [v2.10.1, v2.11.0, v2.20.2]

settings:
  KEDA_USE_METRICS_SERVICE_GRPC: {default: "true"}
watch:
  - {when: {version: "<2.14.0"}, from: WATCH_NAMESPACE, unset: exit, separator: ""}
  - {from: WATCH_NAMESPACE, unset: exit, all: ['""']}

# From 2.11 every metric comes from the operator, over gRPC.
informers:
  - resource: scaledobjects.keda.sh
    when: {version: "<2.11.0"}
    effect: exits
    source: controllers/keda/metrics_adapter_controller.go
  - resource: secrets
    scope: own
    namespaces: [$(KEDA_CLUSTER_OBJECT_NAMESPACE)]
    when: {version: "<2.11.0"}
    reason: start-up waits for this cache
    source: cmd/adapter/main.go
  - resource: secrets
    scope: own
    namespaces: [$(KEDA_CLUSTER_OBJECT_NAMESPACE)]
    when: {version: ">=2.11.0, <2.11.2"}
    optional: true
    effect: degrades
    reason: starts this cache, and neither waits for it nor reads it
    source: cmd/adapter/main.go
  - resource: [triggerauthentications.keda.sh, deployments.apps, statefulsets.apps, configmaps]
    lazy: true
    when: &own-scalers {version: "<2.11.0", not: {enabled: KEDA_USE_METRICS_SERVICE_GRPC}}
    reason: runs the scalers itself
    source: &resolver pkg/scaling/resolver/scale_resolvers.go
  - {resource: clustertriggerauthentications.keda.sh, scope: cluster, lazy: true, when: *own-scalers, source: *resolver}
  - resource: secrets
    lazy: true
    when: {all: [*own-scalers], not: {equals: {KEDA_RESTRICT_SECRET_ACCESS: "true"}}}
    source: *resolver
  - resource: [flowschemas.flowcontrol.apiserver.k8s.io, prioritylevelconfigurations.flowcontrol.apiserver.k8s.io]
    when: {enabled: --enable-priority-and-fairness, version: ">=2.15.0"}
    source: vendor/k8s.io/apiserver/pkg/server/options/feature.go

reconcilers:
  - name: authentication
    source: vendor/k8s.io/apiserver/pkg/server/options/authentication.go
    needs:
      - resource: configmaps
        verbs: [get]
        names: &trust [extension-apiserver-authentication]
        namespaces: [kube-system]
        when: {not: {any: [{enabled: --authentication-skip-lookup}, {set: --requestheader-client-ca-file}]}}
        effect: exits
        reason: &trust-reason holds the CA of the API server's proxy
      - resource: configmaps
        verbs: [list, watch]
        names: *trust
        namespaces: [kube-system]
        when: {not: {any: [{enabled: --authentication-skip-lookup}, {set: [--requestheader-client-ca-file, --client-ca-file]}]}}
        effect: degrades
        reason: *trust-reason
      - resource: tokenreviews.authentication.k8s.io
        verbs: [create]
        optional: true
        effect: degrades
        reason: only for callers that bypass the API server
  - name: authorization
    needs:
      - resource: subjectaccessreviews.authorization.k8s.io
        verbs: [create]
        effect: degrades
        reason: asks whether each caller may read a metric
        source: vendor/sigs.k8s.io/custom-metrics-apiserver/pkg/cmd/options/options.go
