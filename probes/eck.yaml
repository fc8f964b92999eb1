apiVersion: rbac-probe/v1
kind: Probe
name: eck
description: Elastic Cloud on Kubernetes, which runs Elasticsearch, Kibana and their agents
operator:
  images: [eck-operator, eck-operator-ubi, eck-operator-ubi8]
  module: github.com/elastic/cloud-on-k8s
  serviceAccount: elastic-operator
  versions: ">=2.9.0, <3.6.0"
  repository: https://github.com/elastic/cloud-on-k8s
established:
  read: [v2.9.0, v2.14.0, v2.15.0, v3.3.0, v3.4.1, v3.5.0]
  recorded: [v3.5.0]

settings:
  --namespaces: {repeatable: true, aliases: [NAMESPACES], file: {path: $(--config), key: namespaces}}
  --namespace-selector: {file: {path: $(--config), key: namespace-selector}}
  --operator-namespace: {aliases: [OPERATOR_NAMESPACE], file: {path: $(--config), key: operator-namespace}}
  --enable-leader-election:
    {default: "true", aliases: [ENABLE_LEADER_ELECTION], file: {path: $(--config), key: enable-leader-election}}
  --enable-webhook: {aliases: [ENABLE_WEBHOOK], file: {path: $(--config), key: enable-webhook}}
  --manage-webhook-certs:
    {default: "true", aliases: [MANAGE_WEBHOOK_CERTS], file: {path: $(--config), key: manage-webhook-certs}}
  --webhook-name:
    {default: elastic-webhook.k8s.elastic.co, aliases: [WEBHOOK_NAME], file: {path: $(--config), key: webhook-name}}
  --webhook-secret: {aliases: [WEBHOOK_SECRET], file: {path: $(--config), key: webhook-secret}}
  --validate-storage-class:
    {default: "true", aliases: [VALIDATE_STORAGE_CLASS], file: {path: $(--config), key: validate-storage-class}}
  --enforce-rbac-on-refs: {aliases: [ENFORCE_RBAC_ON_REFS], file: {path: $(--config), key: enforce-rbac-on-refs}}
  --metrics-secure: {aliases: [METRICS_SECURE], file: {path: $(--config), key: metrics-secure}}
watch:
  # The selector filters in the operator; its cache stays cluster-wide.
  - {when: {set: --namespace-selector}, is: all}
  - {from: --namespaces, plusOwn: true}
features:
  node-labels: An Elasticsearch copies node labels to its Pods, as zone awareness does
  autoops-namespace-selector: An AutoOpsAgentPolicy selects namespaces by label

informers:
  - resource:
      - elasticsearches.elasticsearch.k8s.elastic.co
      - elasticsearchautoscalers.autoscaling.k8s.elastic.co
      - kibanas.kibana.k8s.elastic.co
      - apmservers.apm.k8s.elastic.co
      - enterprisesearches.enterprisesearch.k8s.elastic.co
      - beats.beat.k8s.elastic.co
      - agents.agent.k8s.elastic.co
      - elasticmapsservers.maps.k8s.elastic.co
      - logstashes.logstash.k8s.elastic.co
      - stackconfigpolicies.stackconfigpolicy.k8s.elastic.co
      - pods
      - services
      - secrets
      - configmaps
      - deployments.apps
      - statefulsets.apps
      - daemonsets.apps
      - poddisruptionbudgets.policy
    effect: exits
  - resource: &since-3-3 [packageregistries.packageregistry.k8s.elastic.co, autoopsagentpolicies.autoops.k8s.elastic.co]
    when: {version: ">=3.3.0"}
    effect: exits
  - resource: endpoints
    lazy: true
    when: {version: "<2.14.0"}
    reason: tells whether Elasticsearch can be reached
    source: pkg/controller/elasticsearch/services/services.go
  - {resource: persistentvolumeclaims, lazy: true}
  - resource: storageclasses.storage.k8s.io
    lazy: true
    when: {enabled: --validate-storage-class}
    reason: checks that a volume can grow before resizing it
    source: pkg/controller/common/volume/validations/validations.go
  - resource: nodes
    lazy: true
    when: {feature: node-labels}
    source: pkg/controller/elasticsearch/driver/shared/node_labels.go
  - {resource: namespaces, when: {set: --namespace-selector}, effect: exits}
  - {resource: namespaces, lazy: true, when: {feature: autoops-namespace-selector}}
  - resource: validatingwebhookconfigurations.admissionregistration.k8s.io
    when: {enabled: [--enable-webhook, --manage-webhook-certs]}
    effect: exits
    source: pkg/controller/webhook/webhook_certificates_controller.go

reconcilers:
  - name: startup
    scope: own
    namespaces: [$(--operator-namespace)]
    effect: exits
    source: pkg/about/info.go
    needs:
      - {resource: configmaps, verbs: [get, update], names: [elastic-operator-uuid]}
      - {resource: configmaps, verbs: [create]}
  - name: leader
    when: {enabled: --enable-leader-election}
    needs:
      - {leaderElection: {lock: lease, name: elastic-operator-leader}, scope: own, namespaces: [$(--operator-namespace)]}
  - name: webhook-certs
    when: {enabled: [--enable-webhook, --manage-webhook-certs]}
    scope: own
    namespaces: [$(--operator-namespace)]
    source: pkg/controller/webhook/reconcile.go
    needs:
      - {resource: secrets, verbs: [get, update], names: [$(--webhook-secret)], effect: exits}
      - resource: validatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, update]
        names: [$(--webhook-name)]
        effect: exits
      - {resource: pods, verbs: [get, list, update], optional: true, reason: hurries the new certificate into its own Pods}
  - name: Elasticsearch
    effect: degrades
    needs:
      - resource:
          - elasticsearches.elasticsearch.k8s.elastic.co
          - elasticsearches.elasticsearch.k8s.elastic.co/status
          - elasticsearchautoscalers.autoscaling.k8s.elastic.co/status
        verbs: [update]
      - resource: [statefulsets.apps, services, secrets, configmaps, poddisruptionbudgets.policy]
        verbs: [create, update, delete]
      - {resource: [pods, persistentvolumeclaims], verbs: [update, delete]}
      - {resource: pods, verbs: [patch], when: {feature: node-labels}}
      - resource: pods
        verbs: [create]
        optional: true
        reason: validates the Pod template with a dry run
        source: pkg/controller/common/statefulset/validation.go
      - {owner: elasticsearches.elasticsearch.k8s.elastic.co, adopts: [persistentvolumeclaims]}
      - {events: core, when: {version: "<3.4.0"}}
      - {events: events.k8s.io, when: {version: ">=3.4.0"}}
  - name: stack
    effect: degrades
    needs:
      - resource:
          - kibanas.kibana.k8s.elastic.co
          - apmservers.apm.k8s.elastic.co
          - enterprisesearches.enterprisesearch.k8s.elastic.co
          - beats.beat.k8s.elastic.co
          - agents.agent.k8s.elastic.co
          - elasticmapsservers.maps.k8s.elastic.co
          - logstashes.logstash.k8s.elastic.co
        verbs: [update]
        reason: keeps associations in annotations
        source: pkg/controller/association/conf.go
      - resource:
          - kibanas.kibana.k8s.elastic.co/status
          - apmservers.apm.k8s.elastic.co/status
          - enterprisesearches.enterprisesearch.k8s.elastic.co/status
          - beats.beat.k8s.elastic.co/status
          - agents.agent.k8s.elastic.co/status
          - elasticmapsservers.maps.k8s.elastic.co/status
          - logstashes.logstash.k8s.elastic.co/status
        verbs: [update]
      - resource: [packageregistries.packageregistry.k8s.elastic.co/status, autoopsagentpolicies.autoops.k8s.elastic.co/status]
        verbs: [update]
        when: {version: ">=3.3.0"}
      - resource: [deployments.apps, daemonsets.apps, statefulsets.apps, services, secrets, configmaps]
        verbs: [create, update, delete]
      - resource: subjectaccessreviews.authorization.k8s.io
        verbs: [create]
        when: {enabled: --enforce-rbac-on-refs}
        source: pkg/utils/rbac/access_review.go
      - owner:
          - kibanas.kibana.k8s.elastic.co
          - apmservers.apm.k8s.elastic.co
          - enterprisesearches.enterprisesearch.k8s.elastic.co
          - beats.beat.k8s.elastic.co
          - agents.agent.k8s.elastic.co
          - elasticmapsservers.maps.k8s.elastic.co
          - logstashes.logstash.k8s.elastic.co
      - {owner: *since-3-3, when: {version: ">=3.3.0"}}
  - name: config-policy
    effect: degrades
    needs:
      - {resource: stackconfigpolicies.stackconfigpolicy.k8s.elastic.co/status, verbs: [update]}
      - {resource: secrets, verbs: [create, update, delete]}
      - {resource: secrets, verbs: [patch], when: {version: ">=3.5.0"}}
  - name: metrics
    when: {enabled: --metrics-secure}
    needs:
      - metricsAuth: true
