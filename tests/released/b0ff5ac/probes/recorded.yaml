# Recorded with: -n keda --sa keda-operator --operator-version 2.20.2 --watch-namespaces apps --set leader-elect=true --set enable-cert-rotation=true
apiVersion: rbac-probe/v1
kind: Probe
name: keda
established:
  recorded: ["2.20.2"]

reconcilers:
  - name: "leader election"
    needs:
      - {leaderElection: {lock: lease, name: operator.keda.sh}}
  - name: recorded
    needs:
      - {resource: apiservices.apiregistration.k8s.io, verbs: [watch, update]}
      - {resource: cloudeventsources.eventing.keda.sh, verbs: [watch, update]}
      - {resource: cloudeventsources.eventing.keda.sh/status, verbs: [patch]}
      - {resource: clustercloudeventsources.eventing.keda.sh, verbs: [watch, update]}
      - {resource: clustercloudeventsources.eventing.keda.sh/status, verbs: [patch]}
      - {resource: clustertriggerauthentications.keda.sh, verbs: [watch, update]}
      - {resource: configmaps, verbs: [watch]}
      - {resource: deployments.apps, verbs: [get, watch]}
      - {resource: deployments.apps/scale, verbs: [get, update]}
      - {resource: horizontalpodautoscalers.autoscaling, verbs: [watch, create, update, delete]}
      - {resource: jobs.batch, verbs: [watch, create, delete]}
      - {resource: pods, verbs: [watch]}
      - {resource: scaledjobs.keda.sh, verbs: [watch, update]}
      - {resource: scaledjobs.keda.sh/status, verbs: [patch]}
      - {resource: scaledobjects.keda.sh, verbs: [watch, update]}
      - {resource: scaledobjects.keda.sh/status, verbs: [patch]}
      - {resource: secrets, verbs: [watch]}
      - {resource: statefulsets.apps, verbs: [watch]}
      - {resource: statefulsets.apps/scale, verbs: [get, update]}
      - {resource: triggerauthentications.keda.sh, verbs: [watch, update]}
      - {resource: triggerauthentications.keda.sh/status, verbs: [patch]}
      - {resource: validatingwebhookconfigurations.admissionregistration.k8s.io, verbs: [watch, update]}
      - {resource: secrets, verbs: [get, watch, create, update], scope: own}
      - {events: events.k8s.io}
      - {events: core, scope: own}
      - {events: events.k8s.io, namespaces: [default]}
      - {owner: scaledjobs.keda.sh}
      - {owner: scaledobjects.keda.sh}
