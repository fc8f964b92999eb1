apiVersion: rbac-probe/v1
kind: Probe
name: cloudnative-pg
description: CloudNativePG operator, which runs PostgreSQL clusters
operator:
  images: [cloudnative-pg/cloudnative-pg]
  command: controller
  serviceAccount: cnpg-manager
  versions: ">=1.30.0, <1.31.0"
  repository: https://github.com/cloudnative-pg/cloudnative-pg
established:
  read: [v1.30.0]
  recorded: [v1.30.0]

settings:
  MANAGE_WEBHOOK_CONFIGURATIONS: {default: "true"}
  PULL_SECRET_NAME: {default: cnpg-pull-secret}
watch:
  - {from: WATCH_NAMESPACE, trim: true}

informers:
  - resource:
      - clusters.postgresql.cnpg.io
      - poolers.postgresql.cnpg.io
      - backups.postgresql.cnpg.io
      - scheduledbackups.postgresql.cnpg.io
      - databaseroles.postgresql.cnpg.io
      - imagecatalogs.postgresql.cnpg.io
      - pods
      - services
      - secrets
      - configmaps
      - serviceaccounts
      - persistentvolumeclaims
      - deployments.apps
      - jobs.batch
      - poddisruptionbudgets.policy
      - leases.coordination.k8s.io
      - roles.rbac.authorization.k8s.io
      - rolebindings.rbac.authorization.k8s.io
    effect: exits
  - resource: [nodes, clusterimagecatalogs.postgresql.cnpg.io]
    scope: cluster
    effect: exits
    reason: watched cluster-wide even when WATCH_NAMESPACE is set
    source: internal/controller/cluster_controller.go
  - resource: endpointslices.discovery.k8s.io
    scope: own
    when: {set: OPERATOR_NAMESPACE}
    effect: exits
    reason: notices plugins that restart
  - resource: volumesnapshots.snapshot.storage.k8s.io
    when: {served: volumesnapshots.snapshot.storage.k8s.io}
    effect: exits
  - {resource: failoverquorums.postgresql.cnpg.io, lazy: true}
  - resource: [databases.postgresql.cnpg.io, publications.postgresql.cnpg.io, subscriptions.postgresql.cnpg.io]
    lazy: true
    reason: listed when a Cluster is deleted
    source: internal/controller/finalizers_delete.go
  - resource: podmonitors.monitoring.coreos.com
    lazy: true
    when: {served: podmonitors.monitoring.coreos.com}
    reason: read for every Cluster, even with monitoring off
    source: internal/controller/cluster_create.go
  # A second cache serves reads in the operator's own namespace, for these kinds only.
  - resource: secrets
    lazy: true
    scope: own
    when: {any: [{set: PULL_SECRET_NAME}, {set: MONITORING_QUERIES_SECRET}]}
    reason: looks for a pull secret to copy
    source: pkg/multicache/multinamespaced_cache.go
  - resource: configmaps
    lazy: true
    scope: own
    when: {set: MONITORING_QUERIES_CONFIGMAP}
    reason: copies the default monitoring queries
    source: pkg/multicache/multinamespaced_cache.go

reconcilers:
  - name: startup
    scope: own
    effect: exits
    source: internal/cmd/manager/controller/controller.go
    needs:
      - {resource: configmaps, verbs: [get], names: [$(--config-map-name)], when: {set: --config-map-name}}
      - {resource: secrets, verbs: [get], names: [$(--secret-name)], when: {set: --secret-name}}
  - name: leader
    when: {enabled: --leader-elect}
    needs:
      - leaderElection: {lock: lease, name: db9c8771.cnpg.io}
  - name: webhook-certs
    when: {not: {set: WEBHOOK_CERT_DIR}}
    scope: own
    effect: exits
    source: pkg/certs/k8s.go
    needs:
      - {resource: secrets, verbs: [create]}
      - {resource: secrets, verbs: [get, update], names: [cnpg-ca-secret]}
      - {resource: secrets, verbs: [get, patch], names: [cnpg-webhook-cert]}
      - {resource: deployments.apps, verbs: [list], reason: finds its own Deployment to own the certificates}
      - resource: mutatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, patch]
        names: [cnpg-mutating-webhook-configuration]
        when: {enabled: MANAGE_WEBHOOK_CONFIGURATIONS, not: {enabled: ENABLE_WEBHOOK_NAMESPACE_SUFFIX}}
      - resource: validatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, patch]
        names: [cnpg-validating-webhook-configuration]
        when: {enabled: MANAGE_WEBHOOK_CONFIGURATIONS, not: {enabled: ENABLE_WEBHOOK_NAMESPACE_SUFFIX}}
      - resource: mutatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, patch]
        names: [cnpg-mutating-webhook-configuration-$(own)]
        when: {enabled: [MANAGE_WEBHOOK_CONFIGURATIONS, ENABLE_WEBHOOK_NAMESPACE_SUFFIX]}
      - resource: validatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, patch]
        names: [cnpg-validating-webhook-configuration-$(own)]
        when: {enabled: [MANAGE_WEBHOOK_CONFIGURATIONS, ENABLE_WEBHOOK_NAMESPACE_SUFFIX]}
  - name: Cluster
    effect: degrades
    needs:
      - {resource: [clusters.postgresql.cnpg.io, clusters.postgresql.cnpg.io/status], verbs: [update, patch]}
      - {resource: [pods, persistentvolumeclaims, configmaps, poddisruptionbudgets.policy], verbs: [create, patch, delete]}
      - {resource: secrets, verbs: [create, update, patch, delete]}
      - {resource: services, verbs: [create, update, delete]}
      - {resource: [jobs.batch, failoverquorums.postgresql.cnpg.io], verbs: [create, delete]}
      - {resource: [serviceaccounts, roles.rbac.authorization.k8s.io], verbs: [create, patch]}
      - {resource: leases.coordination.k8s.io, verbs: [create, update], reason: the primary's lease}
      - resource: podmonitors.monitoring.coreos.com
        verbs: [create, patch, delete]
        when: {served: podmonitors.monitoring.coreos.com}
      - resource:
          - databases.postgresql.cnpg.io
          - databaseroles.postgresql.cnpg.io
          - publications.postgresql.cnpg.io
          - subscriptions.postgresql.cnpg.io
        verbs: [patch]
        reason: drops their finalizers once the Cluster is gone
      - resource:
          - databases.postgresql.cnpg.io/status
          - databaseroles.postgresql.cnpg.io/status
          - publications.postgresql.cnpg.io/status
          - subscriptions.postgresql.cnpg.io/status
        verbs: [update]
      - role:
          bound: true
          rules:
            - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, watch]}
            - {apiGroups: [""], resources: [events], verbs: [create, patch]}
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update]}
            - {apiGroups: [postgresql.cnpg.io], resources: [clusters, failoverquorums], verbs: [get, list, watch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [backups], verbs: [get, list, delete]}
            - apiGroups: [postgresql.cnpg.io]
              resources: [databases, databaseroles, publications, subscriptions]
              verbs: [get, list, watch, update]
            - apiGroups: [postgresql.cnpg.io]
              resources: [clusters/status, failoverquorums/status]
              verbs: [get, watch, update, patch]
            - apiGroups: [postgresql.cnpg.io]
              resources: [backups/status, databases/status, databaseroles/status, publications/status, subscriptions/status]
              verbs: [get, update, patch]
        source: pkg/specs/roles.go
      - owner: clusters.postgresql.cnpg.io
      - events: core
  - name: Backup
    effect: degrades
    needs:
      - {resource: backups.postgresql.cnpg.io, verbs: [create]}
      - {resource: [backups.postgresql.cnpg.io/status, scheduledbackups.postgresql.cnpg.io/status], verbs: [update, patch]}
      - resource: [backups.postgresql.cnpg.io, scheduledbackups.postgresql.cnpg.io]
        verbs: [update]
        reason: writes the defaults when the webhook has not
      - {resource: pods/exec, verbs: [create], reason: starts the backup inside the instance}
      - {resource: pods/exec, verbs: [get], optional: true, reason: tries a WebSocket before SPDY}
      - resource: volumesnapshots.snapshot.storage.k8s.io
        verbs: [create, patch]
        when: {served: volumesnapshots.snapshot.storage.k8s.io}
  - name: Pooler
    effect: degrades
    needs:
      - {resource: [poolers.postgresql.cnpg.io, poolers.postgresql.cnpg.io/status], verbs: [update]}
      - {resource: [deployments.apps, services, serviceaccounts, secrets], verbs: [create, patch]}
      - {resource: [roles.rbac.authorization.k8s.io, rolebindings.rbac.authorization.k8s.io], verbs: [update]}
      - role:
          bound: true
          rules:
            - {apiGroups: [""], resources: [secrets], verbs: [get, watch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [poolers], verbs: [get, watch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [poolers/status], verbs: [get, watch, update, patch]}
        source: pkg/specs/pgbouncer/rbac.go
      - owner: poolers.postgresql.cnpg.io
  - name: DatabaseRole
    effect: degrades
    needs:
      - {resource: databaseroles.postgresql.cnpg.io/status, verbs: [patch]}
      - {resource: secrets, verbs: [create, patch, delete]}
      - owner: databaseroles.postgresql.cnpg.io
