apiVersion: rbac-probe/v1
kind: Probe
name: prometheus-operator
description: Prometheus Operator, which runs Prometheus, Alertmanager and Thanos Ruler
operator:
  images: [prometheus-operator/prometheus-operator, prometheus-operator]
  module: github.com/prometheus-operator/prometheus-operator
  notCommands: [prometheus-config-reloader, admission-webhook]
  serviceAccount: prometheus-operator
  versions: ">=0.69.0, <0.94.0"
  repository: https://github.com/prometheus-operator/prometheus-operator
established:
  read: [v0.69.0, v0.70.0, v0.72.0, v0.81.0, v0.87.0, v0.92.1, v0.93.0]
  recorded: [v0.92.1]

settings:
  --namespaces: {repeatable: true, aliases: [-namespaces]}
  --prometheus-instance-namespaces: {repeatable: true, aliases: [-prometheus-instance-namespaces]}
  --alertmanager-instance-namespaces: {repeatable: true, aliases: [-alertmanager-instance-namespaces]}
  --alertmanager-config-namespaces: {repeatable: true, aliases: [-alertmanager-config-namespaces]}
  --thanos-ruler-instance-namespaces: {repeatable: true, aliases: [-thanos-ruler-instance-namespaces]}
  --kubelet-service: {aliases: [-kubelet-service]}
  --kubelet-endpoints: {default: "true"}
  --feature-gates: {repeatable: true}
# --deny-namespaces only filters cluster-wide informers.
watch:
  - from: --namespaces

# Before it starts a controller, the operator reviews its own get, list and watch on the kind and update on its status.
# Each controller has its own namespaces and starts only if its CRD is served, so its informers are listed with it.
# Before 0.73 all but the agent's start regardless.
reconcilers:
  - name: startup
    source: cmd/operator/main.go
    needs:
      - {resource: selfsubjectaccessreviews.authorization.k8s.io, verbs: [create], effect: exits}
      - {resource: storageclasses.storage.k8s.io, verbs: [get], optional: true, reason: validates storageClassName}
      - {events: core, scope: cluster, when: {version: ">=0.71.0, <0.86.2"}, reason: &events events are turned off unless allowed cluster-wide}
      - {events: events.k8s.io, scope: cluster, when: {version: ">=0.86.2"}, reason: *events}
  - name: namespaces
    source: pkg/listwatch/listwatch.go
    needs:
      - {resource: namespaces, verbs: [list, watch], when: {watching: all}, effect: exits}
      - when: {watching: listed}
        effect: hangs
        anyOf:
          - - {resource: namespaces, verbs: [get], names: [$(watched)]}
            - resource: namespaces
              verbs: [get]
              names: [$(--prometheus-instance-namespaces)]
              when: {set: --prometheus-instance-namespaces}
            - resource: namespaces
              verbs: [get]
              names: [$(--alertmanager-instance-namespaces)]
              when: {set: --alertmanager-instance-namespaces}
            - resource: namespaces
              verbs: [get]
              names: [$(--alertmanager-config-namespaces)]
              when: {set: --alertmanager-config-namespaces}
            - resource: namespaces
              verbs: [get]
              names: [$(--thanos-ruler-instance-namespaces)]
              when: {set: --thanos-ruler-instance-namespaces}
          - - {resource: namespaces, verbs: [list, watch]}
  - name: Prometheus
    when: {any: [{served: prometheuses.monitoring.coreos.com}, {served: prometheusagents.monitoring.coreos.com}]}
    namespaces: [$(--prometheus-instance-namespaces)]
    effect: degrades
    source: pkg/prometheus/server/operator.go
    needs:
      - {resource: [statefulsets.apps, secrets, configmaps], verbs: [list, watch], effect: exits}
      - {resource: statefulsets.apps, verbs: [get, create, update, delete]}
      - {resource: statefulsets.apps, verbs: [patch], when: {version: ">=0.89.0"}}
      - {resource: secrets, verbs: [get, create, update, delete]}
      - {resource: configmaps, verbs: [get, create, delete]}
      - {resource: configmaps, verbs: [update], when: {version: ">=0.89.0"}}
      - {resource: services, verbs: [get, create, update]}
      - {resource: pods, verbs: [list]}
      - {resource: pods, verbs: [delete], when: {equals: {--repair-policy-for-statefulsets: delete}}}
      - {resource: pods/eviction, verbs: [create], when: {equals: {--repair-policy-for-statefulsets: evict}}}
  - name: server
    when: {any: [{version: "<0.73.0"}, {served: prometheuses.monitoring.coreos.com}]}
    namespaces: [$(--prometheus-instance-namespaces)]
    effect: degrades
    reason: without it the controller is turned off, with only a warning in the log
    source: cmd/operator/main.go
    needs:
      - {resource: prometheuses.monitoring.coreos.com, verbs: [get, list, watch]}
      - {resource: prometheuses.monitoring.coreos.com/status, verbs: [update]}
      - {resource: prometheuses.monitoring.coreos.com/status, verbs: [patch], reason: status is applied}
      - resource: prometheuses.monitoring.coreos.com
        verbs: [patch]
        when: {contains: {--feature-gates: StatusForConfigurationResources=true}}
        reason: adds a finalizer
      - {owner: prometheuses.monitoring.coreos.com, reason: owns what it creates}
  - name: agent
    when: {served: prometheusagents.monitoring.coreos.com}
    namespaces: [$(--prometheus-instance-namespaces)]
    effect: degrades
    source: cmd/operator/main.go
    needs:
      - {resource: prometheusagents.monitoring.coreos.com, verbs: [get, list, watch]}
      - {resource: prometheusagents.monitoring.coreos.com/status, verbs: [update, patch]}
      - resource: prometheusagents.monitoring.coreos.com
        verbs: [patch]
        when: {contains: {--feature-gates: StatusForConfigurationResources=true}}
      - resource: daemonsets.apps
        verbs: [get, list, watch, create, update, delete]
        when: {contains: {--feature-gates: PrometheusAgentDaemonSet=true}}
      - owner: prometheusagents.monitoring.coreos.com
  - name: monitors
    when: {any: [{served: prometheuses.monitoring.coreos.com}, {served: prometheusagents.monitoring.coreos.com}]}
    effect: exits
    needs:
      - resource: [servicemonitors.monitoring.coreos.com, podmonitors.monitoring.coreos.com, probes.monitoring.coreos.com]
        verbs: [list, watch]
      - resource: scrapeconfigs.monitoring.coreos.com
        verbs: [get, list, watch]
        when: {served: scrapeconfigs.monitoring.coreos.com}
        effect: degrades
      - {resource: [secrets, configmaps], verbs: [get], effect: degrades, reason: credentials that a monitor refers to}
      - {resource: [secrets, configmaps], verbs: [list, watch], when: {enabled: --watch-referenced-objects-in-all-namespaces}}
      - resource: servicemonitors.monitoring.coreos.com/status
        verbs: [update, patch]
        when: {version: ">=0.85.0", contains: {--feature-gates: StatusForConfigurationResources=true}}
      - resource: [podmonitors.monitoring.coreos.com/status, probes.monitoring.coreos.com/status]
        verbs: [update, patch]
        when: {version: ">=0.86.0", contains: {--feature-gates: StatusForConfigurationResources=true}}
      - resource: scrapeconfigs.monitoring.coreos.com/status
        verbs: [update, patch]
        when:
          version: ">=0.86.0"
          served: scrapeconfigs.monitoring.coreos.com
          contains: {--feature-gates: StatusForConfigurationResources=true}
        effect: degrades
  - name: rules
    when: {any: [{served: prometheuses.monitoring.coreos.com}, {served: thanosrulers.monitoring.coreos.com}]}
    effect: exits
    needs:
      - {resource: prometheusrules.monitoring.coreos.com, verbs: [list, watch]}
      - resource: prometheusrules.monitoring.coreos.com/status
        verbs: [update, patch]
        when: {version: ">=0.87.0", contains: {--feature-gates: StatusForConfigurationResources=true}}
  - name: Alertmanager
    when: &alertmanager {any: [{version: "<0.73.0"}, {served: alertmanagers.monitoring.coreos.com}]}
    namespaces: [$(--alertmanager-instance-namespaces)]
    effect: degrades
    source: pkg/alertmanager/operator.go
    needs:
      - {resource: alertmanagers.monitoring.coreos.com, verbs: [get, list, watch]}
      - {resource: alertmanagers.monitoring.coreos.com/status, verbs: [update, patch]}
      - {resource: statefulsets.apps, verbs: [list, watch], effect: exits}
      - resource: [secrets, configmaps]
        verbs: [list, watch]
        when: {enabled: --watch-referenced-objects-in-all-namespaces}
        effect: exits
      - {resource: statefulsets.apps, verbs: [get, create, update, delete]}
      - {resource: statefulsets.apps, verbs: [patch], when: {version: ">=0.89.0"}}
      - {resource: secrets, verbs: [get, create, update, delete]}
      - {resource: services, verbs: [get, create, update]}
      - {resource: [configmaps, alertmanagerconfigs.monitoring.coreos.com], verbs: [get]}
      - {resource: pods, verbs: [list]}
      - {resource: pods, verbs: [delete], when: {equals: {--repair-policy-for-statefulsets: delete}}}
      - {resource: pods/eviction, verbs: [create], when: {equals: {--repair-policy-for-statefulsets: evict}}}
      - owner: alertmanagers.monitoring.coreos.com
  - name: alert-config
    when: *alertmanager
    namespaces: [$(--alertmanager-config-namespaces)]
    needs:
      - {resource: [alertmanagerconfigs.monitoring.coreos.com, secrets], verbs: [list, watch], effect: exits}
      - {resource: configmaps, verbs: [list, watch], when: {version: ">=0.85.0"}, effect: exits}
      - {resource: [secrets, configmaps], verbs: [get], effect: degrades}
  - name: ThanosRuler
    when: {any: [{version: "<0.73.0"}, {served: thanosrulers.monitoring.coreos.com}]}
    namespaces: [$(--thanos-ruler-instance-namespaces)]
    effect: degrades
    source: pkg/thanos/operator.go
    needs:
      - {resource: thanosrulers.monitoring.coreos.com, verbs: [get, list, watch]}
      - {resource: thanosrulers.monitoring.coreos.com/status, verbs: [update, patch]}
      - resource: thanosrulers.monitoring.coreos.com
        verbs: [patch]
        when: {contains: {--feature-gates: StatusForConfigurationResources=true}}
      - {resource: [statefulsets.apps, configmaps], verbs: [list, watch], effect: exits}
      - {resource: statefulsets.apps, verbs: [get, create, update, delete]}
      - {resource: statefulsets.apps, verbs: [patch], when: {version: ">=0.89.0"}}
      - {resource: secrets, verbs: [get, create, update, delete]}
      - {resource: configmaps, verbs: [get, create, delete]}
      - {resource: configmaps, verbs: [update], when: {version: ">=0.89.0"}}
      - {resource: services, verbs: [get, create, update]}
      - {resource: pods, verbs: [list]}
      - {resource: pods, verbs: [delete], when: {equals: {--repair-policy-for-statefulsets: delete}}}
      - {resource: pods/eviction, verbs: [create], when: {equals: {--repair-policy-for-statefulsets: evict}}}
      - owner: thanosrulers.monitoring.coreos.com
  - name: kubelet
    when: {set: --kubelet-service}
    namespaces: [$(namespace of --kubelet-service)]
    effect: degrades
    source: pkg/kubelet/controller.go
    needs:
      - {resource: nodes, verbs: [list]}
      - {resource: services, verbs: [get, create, update]}
      - {resource: endpoints, verbs: [get, create, update], when: {enabled: --kubelet-endpoints}}
      - resource: endpointslices.discovery.k8s.io
        verbs: [get, list, create, update, delete]
        when: {enabled: --kubelet-endpointslice}
      - {owner: services, when: {enabled: --kubelet-endpointslice}}
