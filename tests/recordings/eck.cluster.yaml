# Recorded with: -n elastic-system --sa elastic-operator --operator-version 3.5.0 --cluster-wide --set operator-namespace=elastic-system --set enable-webhook=true --set webhook-name=elastic-operator.elastic-system.k8s.elastic.co --set WEBHOOK_SECRET=elastic-operator-webhook-cert
apiVersion: rbac-probe/v1
kind: Probe
name: eck
established:
  recorded: ["3.5.0"]

informers:
  - resource: secrets

reconcilers:
  - name: "leader election"
    needs:
      - {leaderElection: {lock: lease, name: elastic-operator-leader}}
  - name: recorded
    needs:
      - {resource: agents.agent.k8s.elastic.co, verbs: [watch]}
      - {resource: agents.agent.k8s.elastic.co/status, verbs: [update]}
      - {resource: apmservers.apm.k8s.elastic.co, verbs: [watch]}
      - {resource: apmservers.apm.k8s.elastic.co/status, verbs: [update]}
      - {resource: autoopsagentpolicies.autoops.k8s.elastic.co, verbs: [watch]}
      - {resource: beats.beat.k8s.elastic.co, verbs: [watch]}
      - {resource: beats.beat.k8s.elastic.co/status, verbs: [update]}
      - {resource: configmaps, verbs: [watch, create]}
      - {resource: daemonsets.apps, verbs: [watch, create, delete]}
      - {resource: deployments.apps, verbs: [watch, create, update]}
      - {resource: elasticmapsservers.maps.k8s.elastic.co, verbs: [watch]}
      - {resource: elasticsearchautoscalers.autoscaling.k8s.elastic.co, verbs: [watch]}
      - {resource: elasticsearches.elasticsearch.k8s.elastic.co, verbs: [watch, update]}
      - {resource: elasticsearches.elasticsearch.k8s.elastic.co/status, verbs: [update]}
      - {resource: enterprisesearches.enterprisesearch.k8s.elastic.co, verbs: [watch]}
      - {resource: kibanas.kibana.k8s.elastic.co, verbs: [watch, update]}
      - {resource: kibanas.kibana.k8s.elastic.co/status, verbs: [update]}
      - {resource: logstashes.logstash.k8s.elastic.co, verbs: [watch]}
      - {resource: logstashes.logstash.k8s.elastic.co/status, verbs: [update]}
      - {resource: packageregistries.packageregistry.k8s.elastic.co, verbs: [watch]}
      - {resource: persistentvolumeclaims, verbs: [watch]}
      - {resource: poddisruptionbudgets.policy, verbs: [watch, create]}
      - {resource: pods, verbs: [watch, create]}
      - {resource: secrets, verbs: [create, update, delete]}
      - {resource: services, verbs: [watch, create]}
      - {resource: stackconfigpolicies.stackconfigpolicy.k8s.elastic.co, verbs: [watch]}
      - {resource: statefulsets.apps, verbs: [watch, create]}
      - {resource: storageclasses.storage.k8s.io, verbs: [watch]}
      - {resource: validatingwebhookconfigurations.admissionregistration.k8s.io, verbs: [get, watch, update]}
      - {resource: configmaps, verbs: [get, create], scope: own}
      - {resource: pods, verbs: [list], scope: own}
      - {resource: secrets, verbs: [get, update], scope: own}
      - {events: events.k8s.io}
      - {events: core, scope: own}
      - {owner: agents.agent.k8s.elastic.co}
      - {owner: apmservers.apm.k8s.elastic.co}
      - {owner: beats.beat.k8s.elastic.co}
      - {owner: elasticsearches.elasticsearch.k8s.elastic.co}
      - {owner: kibanas.kibana.k8s.elastic.co}
      - {owner: logstashes.logstash.k8s.elastic.co}
