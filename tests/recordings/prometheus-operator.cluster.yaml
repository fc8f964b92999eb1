# Recorded with: -n default --sa prometheus-operator --operator-version 0.92.1 --cluster-wide --set kubelet-service=kube-system/kubelet --set watch-referenced-objects-in-all-namespaces=true --set kubelet-endpoints=true --set kubelet-endpointslice=false
# Served: alertmanagerconfigs.monitoring.coreos.com, alertmanagers.monitoring.coreos.com, podmonitors.monitoring.coreos.com, probes.monitoring.coreos.com, prometheusagents.monitoring.coreos.com, prometheuses.monitoring.coreos.com, prometheusrules.monitoring.coreos.com, scrapeconfigs.monitoring.coreos.com, servicemonitors.monitoring.coreos.com, thanosrulers.monitoring.coreos.com
apiVersion: rbac-probe/v1
kind: Probe
name: prometheus-operator
established:
  recorded: ["0.92.1"]

informers:
  - resource: configmaps

reconcilers:
  - name: recorded
    needs:
      - {resource: alertmanagerconfigs.monitoring.coreos.com, verbs: [watch]}
      - {resource: alertmanagers.monitoring.coreos.com, verbs: [watch]}
      - {resource: alertmanagers.monitoring.coreos.com/status, verbs: [patch]}
      - {resource: configmaps, verbs: [get, create, update]}
      - {resource: namespaces, verbs: [watch]}
      - {resource: nodes, verbs: [list]}
      - {resource: podmonitors.monitoring.coreos.com, verbs: [watch]}
      - {resource: pods, verbs: [list]}
      - {resource: probes.monitoring.coreos.com, verbs: [watch]}
      - {resource: prometheusagents.monitoring.coreos.com, verbs: [watch]}
      - {resource: prometheusagents.monitoring.coreos.com/status, verbs: [patch]}
      - {resource: prometheuses.monitoring.coreos.com, verbs: [watch]}
      - {resource: prometheuses.monitoring.coreos.com/status, verbs: [patch]}
      - {resource: prometheusrules.monitoring.coreos.com, verbs: [watch]}
      - {resource: scrapeconfigs.monitoring.coreos.com, verbs: [watch]}
      - {resource: secrets, verbs: [get, watch, create, update, delete]}
      - {resource: servicemonitors.monitoring.coreos.com, verbs: [watch]}
      - {resource: services, verbs: [get, create, update]}
      - {resource: statefulsets.apps, verbs: [get, watch, create, update, delete]}
      - {resource: storageclasses.storage.k8s.io, verbs: [get]}
      - {resource: thanosrulers.monitoring.coreos.com, verbs: [watch]}
      - {resource: thanosrulers.monitoring.coreos.com/status, verbs: [patch]}
      - {resource: endpoints, verbs: [get, create], namespaces: [kube-system]}
      - {resource: services, verbs: [get, create], namespaces: [kube-system]}
      - {events: events.k8s.io}
      - {owner: alertmanagers.monitoring.coreos.com}
      - {owner: prometheusagents.monitoring.coreos.com}
      - {owner: prometheuses.monitoring.coreos.com}
      - {owner: thanosrulers.monitoring.coreos.com}
