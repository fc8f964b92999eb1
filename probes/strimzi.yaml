apiVersion: rbac-probe/v1
kind: Probe
name: strimzi
description: Strimzi's Cluster Operator, which runs Apache Kafka
operator:
  images: [strimzi/operator]
  command: cluster_operator_run.sh
  serviceAccount: strimzi-cluster-operator
  versions: ">=1.2.0, <1.3.0"
  repository: https://github.com/strimzi/strimzi-kafka-operator
established:
  read: [1.2.0]

settings:
  STRIMZI_NETWORK_POLICY_GENERATION: {default: "true"}
  STRIMZI_POD_DISRUPTION_BUDGET_GENERATION: {default: "true"}
watch:
  - {from: STRIMZI_NAMESPACE, trim: true, all: ["*"]}
features:
  rack-awareness: A Kafka, or one of its clients, reads its rack from the labels of its Node
  node-ports: A Kafka has a listener of type nodeport
  in-place-resize: Pods are resized without a restart

informers:
  - resource:
      - kafkas.kafka.strimzi.io
      - kafkaconnects.kafka.strimzi.io
      - kafkamirrormaker2s.kafka.strimzi.io
      - strimzipodsets.core.strimzi.io
      - pods
    effect: exits
  - resource:
      - kafkanodepools.kafka.strimzi.io
      - kafkaconnectors.kafka.strimzi.io
      - kafkabridges.kafka.strimzi.io
      - kafkarebalances.kafka.strimzi.io
    when: {not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: exits

# Reads are uncached, changes are patches, and every delete opens a watch to see the object go.
reconcilers:
  - name: leader
    when: {enabled: STRIMZI_LEADER_ELECTION_ENABLED}
    scope: own
    namespaces: [$(STRIMZI_LEADER_ELECTION_LEASE_NAMESPACE)]
    effect: hangs
    needs:
      - {resource: leases.coordination.k8s.io, verbs: [create]}
      - resource: leases.coordination.k8s.io
        verbs: [get, patch]
        names: [$(STRIMZI_LEADER_ELECTION_LEASE_NAME)]
        reason: the Java client renews a lease with patch, not update
  - name: PodSet
    effect: degrades
    needs:
      - {resource: pods, verbs: [get, create, patch, delete]}
      - {resource: pods/resize, verbs: [update], when: {feature: in-place-resize}}
      - {resource: strimzipodsets.core.strimzi.io, verbs: [get]}
      - {resource: strimzipodsets.core.strimzi.io/status, verbs: [update]}
      - {owner: strimzipodsets.core.strimzi.io, adopts: [pods]}
  - name: Kafka
    when: {not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: degrades
    needs:
      - {resource: kafkas.kafka.strimzi.io, verbs: [get]}
      - {resource: [kafkas.kafka.strimzi.io/status, kafkanodepools.kafka.strimzi.io/status], verbs: [update]}
      - {resource: strimzipodsets.core.strimzi.io, verbs: [create, update, delete]}
      - resource: [secrets, configmaps, services, persistentvolumeclaims]
        verbs: [get, list, watch, create, patch, delete]
      - resource: ingresses.networking.k8s.io
        verbs: [get, list, watch, create, patch, delete]
        reason: listed for every Kafka, whatever its listeners
      - {resource: [serviceaccounts, deployments.apps], verbs: [get, watch, create, patch, delete]}
      - {resource: endpoints, verbs: [get], reason: waits for a Service to be ready}
      - {resource: storageclasses.storage.k8s.io, verbs: [get], reason: checks that a volume can grow}
      - resource: networkpolicies.networking.k8s.io
        verbs: [get, watch, create, patch, delete]
        when: {enabled: STRIMZI_NETWORK_POLICY_GENERATION}
      - resource: poddisruptionbudgets.policy
        verbs: [get, watch, create, patch, delete]
        when: {enabled: STRIMZI_POD_DISRUPTION_BUDGET_GENERATION}
      - resource: routes.route.openshift.io
        verbs: [get, list, watch, create, patch, delete]
        when: {served: route.openshift.io/v1}
      - resource: routes.route.openshift.io/custom-host
        verbs: [create]
        when: {served: route.openshift.io/v1}
        optional: true
        reason: OpenShift asks for it when a listener chooses its host
      - resource: tlsroutes.gateway.networking.k8s.io
        verbs: [get, list, watch, create, patch, delete]
        when: {served: tlsroutes.gateway.networking.k8s.io/v1}
        reason: listed for every Kafka once the API is served
      - {resource: nodes, verbs: [get], when: {feature: node-ports}}
      - {resource: events.events.k8s.io, verbs: [create], optional: true, reason: says why a Pod was restarted}
      - owner: [kafkas.kafka.strimzi.io, kafkanodepools.kafka.strimzi.io]
  - name: entity-operator
    when: {not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: degrades
    source: cluster-operator/src/main/java/io/strimzi/operator/cluster/model/EntityOperator.java
    needs:
      - resource: [roles.rbac.authorization.k8s.io, rolebindings.rbac.authorization.k8s.io]
        verbs: [get, watch, patch, delete]
      - role:
          bound: true
          rules:
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [kafka.strimzi.io], resources: [kafkatopics, kafkausers], verbs: [get, list, watch, create, update, patch]}
            - {apiGroups: [kafka.strimzi.io], resources: [kafkatopics], verbs: [delete]}
            - {apiGroups: [kafka.strimzi.io], resources: [kafkatopics/status, kafkausers/status], verbs: [get, update, patch]}
            - {apiGroups: [kafka.strimzi.io], resources: [kafkatopics/finalizers, kafkausers/finalizers], verbs: [update]}
  - name: node-access
    when: {any: [{feature: rack-awareness}, {feature: node-ports}]}
    effect: degrades
    needs:
      - {resource: clusterrolebindings.rbac.authorization.k8s.io, verbs: [get, watch, patch, delete]}
      - clusterRoleBinding: {clusterRole: strimzi-kafka-broker}
      - {clusterRoleBinding: {clusterRole: strimzi-kafka-client}, when: {feature: rack-awareness}}
  - name: cleanup
    needs:
      - resource: clusterrolebindings.rbac.authorization.k8s.io
        verbs: [get]
        optional: true
        reason: looks for a binding left from rack awareness, and ignores a refusal
  - name: Connect
    when: {not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: degrades
    needs:
      - {resource: kafkaconnects.kafka.strimzi.io, verbs: [get]}
      - {resource: [kafkaconnectors.kafka.strimzi.io, kafkamirrormaker2s.kafka.strimzi.io], verbs: [get, patch]}
      - resource:
          - kafkaconnects.kafka.strimzi.io/status
          - kafkaconnectors.kafka.strimzi.io/status
          - kafkamirrormaker2s.kafka.strimzi.io/status
        verbs: [update]
      - resource: buildconfigs.build.openshift.io
        verbs: [get, watch, create, patch, delete]
        when: {served: build.openshift.io/v1}
      - {resource: buildconfigs.build.openshift.io/instantiate, verbs: [create], when: {served: build.openshift.io/v1}}
      - {resource: builds.build.openshift.io, verbs: [get], when: {served: build.openshift.io/v1}}
      - {resource: imagestreams.image.openshift.io, verbs: [get], when: {served: image.openshift.io/v1}}
      - owner: [kafkaconnects.kafka.strimzi.io, kafkaconnectors.kafka.strimzi.io, kafkamirrormaker2s.kafka.strimzi.io]
  - name: Bridge
    when: {not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: degrades
    needs:
      - {resource: kafkabridges.kafka.strimzi.io, verbs: [get]}
      - {resource: kafkabridges.kafka.strimzi.io/status, verbs: [update]}
      - {resource: deployments.apps/scale, verbs: [get, update]}
      - owner: kafkabridges.kafka.strimzi.io
  - name: Rebalance
    when: {not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: degrades
    needs:
      - {resource: kafkarebalances.kafka.strimzi.io, verbs: [get, create, patch, delete]}
      - {resource: kafkarebalances.kafka.strimzi.io/status, verbs: [update]}
      - owner: kafkarebalances.kafka.strimzi.io
