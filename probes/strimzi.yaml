apiVersion: rbac-probe/v1
kind: Probe
name: strimzi
description: Strimzi's Cluster Operator, which runs Apache Kafka
operator:
  images: [strimzi/operator, strimzi-kafka-operator]
  command: cluster_operator_run.sh
  serviceAccount: strimzi-cluster-operator
  versions: ">=0.39.0, <1.3.0"
  repository: https://github.com/strimzi/strimzi-kafka-operator
established:
  read: [0.39.0, 0.40.0, 0.45.2, 0.46.0, 0.49.0, 1.1.0, 1.2.0]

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
  - resource: kafkanodepools.kafka.strimzi.io
    when: &node-pools
      not: {any: [{enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}, {contains: {STRIMZI_FEATURE_GATES: -KafkaNodePools}}]}
    effect: exits
  - resource: kafkamirrormakers.kafka.strimzi.io
    when: &mirror-maker {version: "<0.46.0", not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: exits
  - resource:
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
      - {resource: pods/resize, verbs: [update], when: {feature: in-place-resize, version: ">=1.0.0"}}
      - {resource: strimzipodsets.core.strimzi.io, verbs: [get]}
      - {resource: strimzipodsets.core.strimzi.io/status, verbs: [update]}
      - {owner: strimzipodsets.core.strimzi.io, adopts: [pods]}
  - name: Kafka
    when: {not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: degrades
    needs:
      - {resource: kafkas.kafka.strimzi.io, verbs: [get]}
      - {resource: kafkas.kafka.strimzi.io/status, verbs: [update]}
      - {resource: kafkanodepools.kafka.strimzi.io/status, verbs: [update], when: *node-pools}
      - {resource: statefulsets.apps, verbs: [get], when: {version: "<0.46.0"}, reason: looks for one that an older release left}
      - {resource: strimzipodsets.core.strimzi.io, verbs: [create, update, delete]}
      # AbstractNamespacedResourceOperator answers a conflict on `create` with an `update`, whatever the kind.
      - resource: [secrets, configmaps, services, persistentvolumeclaims]
        verbs: [get, list, watch, create, update, patch, delete]
      - resource: ingresses.networking.k8s.io
        verbs: [get, list, watch, create, update, patch, delete]
        reason: listed for every Kafka, whatever its listeners
      - {resource: [serviceaccounts, deployments.apps], verbs: [get, watch, create, update, patch, delete]}
      - {resource: endpoints, verbs: [get], reason: waits for a Service to be ready}
      - {resource: storageclasses.storage.k8s.io, verbs: [get], reason: checks that a volume can grow}
      - resource: networkpolicies.networking.k8s.io
        verbs: [get, watch, create, update, patch, delete]
        when: {enabled: STRIMZI_NETWORK_POLICY_GENERATION}
      - resource: poddisruptionbudgets.policy
        verbs: [get, watch, create, update, patch, delete]
        when: {enabled: STRIMZI_POD_DISRUPTION_BUDGET_GENERATION}
      - resource: routes.route.openshift.io
        verbs: [get, list, watch, create, update, patch, delete]
        when: {served: route.openshift.io/v1}
      - resource: routes.route.openshift.io/custom-host
        verbs: [create]
        when: {served: route.openshift.io/v1}
        optional: true
        reason: OpenShift asks for it when a listener chooses its host
      - resource: tlsroutes.gateway.networking.k8s.io
        verbs: [get, list, watch, create, update, patch, delete]
        when: {version: ">=1.1.0", served: tlsroutes.gateway.networking.k8s.io/v1}
        reason: listed for every Kafka once the API is served
      - {resource: nodes, verbs: [list], when: {feature: node-ports, version: "<0.46.0"}}
      - {resource: nodes, verbs: [get], when: {feature: node-ports, version: ">=0.46.0"}}
      - {resource: events.events.k8s.io, verbs: [create], optional: true, reason: says why a Pod was restarted}
      - owner: [kafkas.kafka.strimzi.io, kafkanodepools.kafka.strimzi.io]
  - name: entity-operator
    when: {not: {enabled: STRIMZI_POD_SET_RECONCILIATION_ONLY}}
    effect: degrades
    source: cluster-operator/src/main/java/io/strimzi/operator/cluster/model/EntityOperator.java
    needs:
      - resource: [roles.rbac.authorization.k8s.io, rolebindings.rbac.authorization.k8s.io]
        verbs: [get, watch, update, patch, delete]
      - role:
          bound: true
          rules:
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [kafka.strimzi.io], resources: [kafkatopics, kafkausers], verbs: [get, list, watch, create, update, patch]}
            - {apiGroups: [kafka.strimzi.io], resources: [kafkatopics], verbs: [delete]}
            - {apiGroups: [kafka.strimzi.io], resources: [kafkatopics/status, kafkausers/status], verbs: [get, update, patch]}
      - role: {bound: true, rules: [{apiGroups: [""], resources: [events], verbs: [create]}]}
        when: {version: "<0.41.0"}
      - role:
          bound: true
          rules: [{apiGroups: [kafka.strimzi.io], resources: [kafkatopics/finalizers, kafkausers/finalizers], verbs: [update]}]
        when: {version: ">=0.49.0"}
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
        verbs: [get, watch, create, update, patch, delete]
        when: {served: build.openshift.io/v1}
      - {resource: buildconfigs.build.openshift.io/instantiate, verbs: [create], when: {served: build.openshift.io/v1}}
      - {resource: builds.build.openshift.io, verbs: [get], when: {served: build.openshift.io/v1}}
      - {resource: imagestreams.image.openshift.io, verbs: [get], when: {served: image.openshift.io/v1}}
      - owner: [kafkaconnects.kafka.strimzi.io, kafkaconnectors.kafka.strimzi.io, kafkamirrormaker2s.kafka.strimzi.io]
  - name: MirrorMaker
    when: *mirror-maker
    effect: degrades
    needs:
      - {resource: kafkamirrormakers.kafka.strimzi.io, verbs: [get]}
      - {resource: kafkamirrormakers.kafka.strimzi.io/status, verbs: [update]}
      - owner: kafkamirrormakers.kafka.strimzi.io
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
      - {resource: kafkarebalances.kafka.strimzi.io, verbs: [get, patch]}
      - {resource: kafkarebalances.kafka.strimzi.io, verbs: [create, update, delete], when: {version: ">=0.44.0"}}
      - {resource: kafkarebalances.kafka.strimzi.io/status, verbs: [update]}
      - owner: kafkarebalances.kafka.strimzi.io
