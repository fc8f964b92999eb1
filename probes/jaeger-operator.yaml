apiVersion: rbac-probe/v1
kind: Probe
name: jaeger-operator
description: Jaeger operator, which deploys Jaeger v1 and injects its agent
operator:
  images: [jaegertracing/jaeger-operator]
  module: github.com/jaegertracing/jaeger-operator
  serviceAccount: jaeger-operator
  versions: ">=1.17.0, <1.66.0"
  repository: https://github.com/jaegertracing/jaeger-operator
established:
  read: [v1.17.0, v1.22.1, v1.65.0]

settings:
  --platform: {default: auto-detect}
  --es-provision: {default: auto}
  --kafka-provision: {default: auto}
watch:
  - {when: {version: "<1.19.0"}, from: WATCH_NAMESPACE, separator: "", unset: exit}
  - {when: {version: "<1.29.0"}, from: WATCH_NAMESPACE, unset: exit}
  - {from: WATCH_NAMESPACE}
features:
  provisioned-elasticsearch: a Jaeger has Elasticsearch storage and no es.server-urls

informers:
  - resource: [jaegers.jaegertracing.io, deployments.apps]
  - resource: [secrets, serviceaccounts, configmaps, services, cronjobs.batch, daemonsets.apps, horizontalpodautoscalers.autoscaling]
    lazy: true
    when: {version: "<1.17.1"}
    reason: each reconcile lists these through the cache, which spans all that is watched
    source: pkg/controller/jaeger/jaeger_controller.go
  - resource: jobs.batch
    lazy: true
    reason: waits for the setup Job of Cassandra or of Elasticsearch rollover
    source: pkg/controller/jaeger/dependencies.go
  - resource: namespaces
    when: {version: "<1.21.3"}
    optional: true
    effect: degrades
    reason: without it, annotating a Namespace injects no sidecars
    source: pkg/controller/namespace/namespace_controller.go
  - resource: namespaces
    lazy: true
    when: {version: ">=1.21.3"}
    reason: sidecar injection reads a Namespace from the cache, even after startup found the list forbidden
    source: pkg/controller/deployment/deployment_controller.go
  - resource: configmaps
    lazy: true
    when: {version: ">=1.48.0"}
    reason: the sidecar webhook resolves envFrom
    source: controllers/appsv1/deployment_webhook.go
  - resource: imagestreams.image.openshift.io
    lazy: true
    when:
      version: ">=1.48.0"
      set: [--openshift-oauth-proxy-imagestream-ns, --openshift-oauth-proxy-imagestream-name]
      any: &openshift
        - equals: {--platform: openshift}
        - {equals: {--platform: auto-detect}, served: route.openshift.io}
    source: pkg/autodetect/main.go
  - resource: ingressclasses.networking.k8s.io
    lazy: true
    when: {version: ">=1.55.0", not: {any: *openshift}}
    reason: looks for the default class at startup
    source: pkg/autodetect/main.go
  - resource: elasticsearches.logging.openshift.io
    when: {version: ">=1.32.0", served: elasticsearches.logging.openshift.io}
    source: controllers/elasticsearch/elasticsearch_controller.go

reconcilers:
  - name: Jaeger
    effect: degrades
    source: pkg/controller/jaeger/jaeger_controller.go
    needs:
      - {resource: jaegers.jaegertracing.io, verbs: [get], when: {version: ">=1.17.1"}}
      - {resource: [jaegers.jaegertracing.io, jaegers.jaegertracing.io/status], verbs: [update]}
      - resource: [secrets, serviceaccounts, configmaps, services, cronjobs.batch, deployments.apps, daemonsets.apps, horizontalpodautoscalers.autoscaling]
        verbs: [list, create, update, delete]
      # Releases before 1.23 call these two as well, but already need the older Ingress API below.
      - resource: cronjobs.v1beta1.batch
        verbs: [list]
        when: {version: ">=1.23.0, <1.34.0"}
        reason: releases before 1.34 know only the CronJob API that Kubernetes 1.25 removed
        source: pkg/controller/jaeger/cronjob.go
      - resource: horizontalpodautoscalers.v2beta2.autoscaling
        verbs: [list]
        when: {version: ">=1.23.0, <1.38.0"}
        optional: true
        reason: releases before 1.38 know only the autoscaler API that Kubernetes 1.26 removed
        source: pkg/controller/jaeger/horizontalpodautoscaler.go
      - {resource: jobs.batch, verbs: [create], reason: sets up Cassandra or Elasticsearch rollover}
      - {resource: clusterrolebindings.rbac.authorization.k8s.io, verbs: [list], when: {watching: all}}
      - {resource: clusterrolebindings.rbac.authorization.k8s.io, verbs: [watch], when: {version: "<1.17.1", watching: all}}

  - name: Ingress
    when: {not: {any: *openshift}}
    effect: degrades
    source: pkg/controller/jaeger/ingress.go
    needs:
      - resource: ingresses.networking.k8s.io
        verbs: [list, create, update, delete]
        when: &networking
          any: [{version: ">=1.23.0"}, {version: ">=1.18.0", served: ingresses.networking.k8s.io/v1beta1}]
      # The operator falls back to this group without checking that it is served.
      - resource: ingresses.extensions
        verbs: [list, create, update, delete]
        when: {not: *networking}
        reason: releases before 1.23 know only the Ingress APIs that Kubernetes 1.22 removed
      - {resource: ingresses.extensions, verbs: [watch], when: {version: "<1.17.1"}}

  - name: OpenShift
    when: {any: *openshift}
    effect: degrades
    needs:
      - {resource: routes.route.openshift.io, verbs: [list, create, update, delete], source: pkg/controller/jaeger/route.go}
      - {resource: routes.route.openshift.io, verbs: [watch], when: {version: "<1.17.1"}}
      - resource: consolelinks.console.openshift.io
        verbs: [list, create, update, delete]
        when: {version: ">=1.19.0", watching: all}
        optional: true
        source: pkg/controller/jaeger/consolelink.go
      - resource: imagestreams.image.openshift.io
        verbs: [get]
        names: [$(--openshift-oauth-proxy-imagestream-name)]
        namespaces: [$(--openshift-oauth-proxy-imagestream-ns)]
        when: {version: "<1.48.0", set: [--openshift-oauth-proxy-imagestream-ns, --openshift-oauth-proxy-imagestream-name]}
        optional: true
        reason: without it the default OAuth proxy image is used

  - name: OAuth proxy
    when: {any: *openshift}
    optional: true
    effect: degrades
    reason: only for a Jaeger that sets delegateUrls
    source: pkg/clusterrolebinding/main.go
    needs:
      - {resource: tokenreviews.authentication.k8s.io, verbs: [create]}
      - {clusterRoleBinding: {clusterRole: "system:auth-delegator"}, when: {watching: all}}
      - {resource: clusterrolebindings.rbac.authorization.k8s.io, verbs: [update, delete], when: {watching: all}}

  - name: Elasticsearch
    when:
      any:
        - equals: {--es-provision: "yes"}
        - {equals: {--es-provision: auto}, served: elasticsearches.logging.openshift.io}
    effect: degrades
    source: pkg/controller/jaeger/elasticsearch.go
    needs:
      - {resource: elasticsearches.logging.openshift.io, verbs: [list, create, update, delete]}
      - {resource: elasticsearches.logging.openshift.io, verbs: [watch], when: {version: "<1.17.1"}}
      - {resource: elasticsearches.logging.openshift.io, verbs: [get], when: {version: ">=1.32.0"}}
      - {resource: statefulsets.apps, verbs: [list, watch], effect: hangs, reason: waits for the nodes through the cache}
      - resource: secrets
        verbs: [list]
        scope: cluster
        when: {feature: provisioned-elasticsearch, any: [{version: ">=1.17.1, <1.31.0"}, {version: ">=1.33.0"}]}
        reason: the search for existing certificates names no namespace
        source: pkg/controller/jaeger/jaeger_controller.go

  - name: Kafka
    when:
      any:
        - equals: {--kafka-provision: "yes"}
        - {equals: {--kafka-provision: auto}, served: kafka.strimzi.io}
    effect: degrades
    source: pkg/controller/jaeger/kafka.go
    needs:
      - {resource: [kafkas.kafka.strimzi.io, kafkausers.kafka.strimzi.io], verbs: [list, watch, create, update, delete]}

  - name: sidecars
    effect: degrades
    source: pkg/controller/namespace/namespace_controller.go
    needs:
      - {resource: deployments.apps, verbs: [update]}
      - resource: deployments.apps
        verbs: [get]
        when: {version: ">=1.18.0, <1.33.0"}
        source: pkg/controller/deployment/deployment_controller.go
      - {resource: deployments.apps, verbs: [patch], when: {version: ">=1.20.0, <1.33.0"}}
      - resource: namespaces
        verbs: [get]
        names: [$(watched)]
        optional: true
        reason: without it a Namespace's injection annotation is ignored

  - name: upgrade
    when: {version: ">=1.21.0"}
    phase: upgrade
    effect: degrades
    source: pkg/upgrade/upgrade.go
    needs:
      - {resource: [jaegers.jaegertracing.io, jaegers.jaegertracing.io/status], verbs: [patch]}

  - name: leader election
    needs:
      - leaderElection: {lock: leader-for-life, name: jaeger-operator-lock}
        when: {version: "<1.29.0"}
      - leaderElection: {lock: configmap-and-lease, name: 31e04290.jaegertracing.io}
        when: {enabled: --leader-elect, version: "<1.36.0"}
      - leaderElection: {lock: lease, name: 31e04290.jaegertracing.io}
        when: {enabled: --leader-elect}

  - name: metrics Service
    when: {version: "<1.29.0"}
    scope: own
    optional: true
    effect: degrades
    source: pkg/cmd/start/bootstrap.go
    needs:
      - {resource: [pods, replicasets.apps, deployments.apps], verbs: [get], reason: finds the owner for the Service}
      - {resource: services, verbs: [get, create, update]}
      - {resource: servicemonitors.monitoring.coreos.com, verbs: [create], when: {served: servicemonitors.monitoring.coreos.com}}
