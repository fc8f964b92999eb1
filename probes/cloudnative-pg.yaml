apiVersion: rbac-probe/v1
kind: Probe
name: cloudnative-pg
description: CloudNativePG operator, which runs PostgreSQL clusters
operator:
  images: [cloudnative-pg/cloudnative-pg, cloudnative-pg]
  module: github.com/cloudnative-pg/cloudnative-pg
  command: controller
  serviceAccount: cnpg-manager
  versions: ">=1.21.0, <1.31.0"
  repository: https://github.com/cloudnative-pg/cloudnative-pg
established:
  read: [v1.21.0, v1.22.2, v1.23.6, v1.25.0, v1.27.0, v1.30.0]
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
      - pods
      - services
      - secrets
      - configmaps
      - serviceaccounts
      - persistentvolumeclaims
      - deployments.apps
      - jobs.batch
      - poddisruptionbudgets.policy
      - roles.rbac.authorization.k8s.io
      - rolebindings.rbac.authorization.k8s.io
    effect: exits
  - {resource: imagecatalogs.postgresql.cnpg.io, when: {version: ">=1.23.0"}, effect: exits}
  - {resource: [databaseroles.postgresql.cnpg.io, leases.coordination.k8s.io], when: {version: ">=1.30.0"}, effect: exits}
  - resource: clusterimagecatalogs.postgresql.cnpg.io
    scope: cluster
    when: {version: ">=1.23.0"}
    effect: exits
    reason: watched cluster-wide even when WATCH_NAMESPACE is set
  - resource: namespaces
    lazy: true
    when: {any: [{version: "<1.21.6"}, {version: ">=1.22.0, <1.22.4"}, {version: ">=1.23.0, <1.23.2"}]}
    reason: checks that a Cluster's namespace is not being deleted
    source: controllers/cluster_controller.go
  - resource: nodes
    scope: cluster
    effect: exits
    reason: watched cluster-wide even when WATCH_NAMESPACE is set
    source: internal/controller/cluster_controller.go
  - resource: endpointslices.discovery.k8s.io
    scope: own
    when: {set: OPERATOR_NAMESPACE, any: [{version: ">=1.28.4, <1.29.0"}, {version: ">=1.29.2"}]}
    effect: exits
    reason: notices plugins that restart
  - resource: volumesnapshots.snapshot.storage.k8s.io
    when: {served: volumesnapshots.snapshot.storage.k8s.io}
    effect: exits
  - {resource: failoverquorums.postgresql.cnpg.io, lazy: true, when: {version: ">=1.27.0"}}
  - resource: [databases.postgresql.cnpg.io, publications.postgresql.cnpg.io, subscriptions.postgresql.cnpg.io]
    lazy: true
    when: {version: ">=1.25.0"}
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
      - resource: customresourcedefinitions.apiextensions.k8s.io
        verbs: [get]
        names: [backups.postgresql.cnpg.io, clusters.postgresql.cnpg.io, scheduledbackups.postgresql.cnpg.io]
        when: {version: "<1.24.0"}
        reason: looks for a conversion webhook to give its certificate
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
      - {resource: jobs.batch, verbs: [create, delete]}
      - {resource: failoverquorums.postgresql.cnpg.io, verbs: [create, delete], when: {version: ">=1.27.0"}}
      - {resource: [serviceaccounts, roles.rbac.authorization.k8s.io], verbs: [create, patch]}
      - {resource: leases.coordination.k8s.io, verbs: [create, update], when: {version: ">=1.30.0"}, reason: the primary's lease}
      - resource: podmonitors.monitoring.coreos.com
        verbs: [create, patch, delete]
        when: {served: podmonitors.monitoring.coreos.com}
      - resource: [databases.postgresql.cnpg.io, publications.postgresql.cnpg.io, subscriptions.postgresql.cnpg.io]
        verbs: [patch]
        when: {version: ">=1.25.0"}
        reason: drops their finalizers once the Cluster is gone
      - resource: &statuses
          - databases.postgresql.cnpg.io/status
          - publications.postgresql.cnpg.io/status
          - subscriptions.postgresql.cnpg.io/status
        verbs: [update]
        when: {version: ">=1.25.1"}
      - {resource: *statuses, verbs: [patch], when: {version: "=1.25.0"}}
      # One Role, listed by the release that added each part.
      - role:
          bound: true
          rules:
            - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, watch]}
            - {apiGroups: [""], resources: [events], verbs: [create, patch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [get, list, watch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [clusters/status], verbs: [get, watch, update, patch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [backups], verbs: [get, list, delete]}
            - {apiGroups: [postgresql.cnpg.io], resources: [backups/status], verbs: [get, update, patch]}
        source: pkg/specs/roles.go
      - role:
          bound: true
          rules:
            - {apiGroups: [postgresql.cnpg.io], resources: [databases, publications, subscriptions], verbs: [get, list, watch, update]}
            - apiGroups: [postgresql.cnpg.io]
              resources: [databases/status, publications/status, subscriptions/status]
              verbs: [get, update, patch]
        when: {version: ">=1.25.0"}
      - role:
          bound: true
          rules:
            - {apiGroups: [postgresql.cnpg.io], resources: [failoverquorums], verbs: [get, list, watch]}
            - {apiGroups: [postgresql.cnpg.io], resources: [failoverquorums/status], verbs: [get, watch, update, patch]}
        when: {version: ">=1.27.0"}
      - role:
          bound: true
          rules:
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update]}
            - {apiGroups: [postgresql.cnpg.io], resources: [databaseroles], verbs: [get, list, watch, update]}
            - {apiGroups: [postgresql.cnpg.io], resources: [databaseroles/status], verbs: [get, update, patch]}
        when: {version: ">=1.30.0"}
      - owner: clusters.postgresql.cnpg.io
      - events: core
  - name: Backup
    effect: degrades
    needs:
      - {resource: backups.postgresql.cnpg.io, verbs: [create]}
      - {resource: [backups.postgresql.cnpg.io/status, scheduledbackups.postgresql.cnpg.io/status], verbs: [update, patch]}
      - resource: [backups.postgresql.cnpg.io, scheduledbackups.postgresql.cnpg.io, poolers.postgresql.cnpg.io]
        verbs: [update]
        when: {version: ">=1.30.0"}
        reason: writes the defaults when the webhook has not
      - {resource: pods/exec, verbs: [create], reason: starts the backup inside the instance}
      - {resource: pods/exec, verbs: [get], when: {version: ">=1.29.2"}, optional: true, reason: tries a WebSocket before SPDY}
      - resource: volumesnapshots.snapshot.storage.k8s.io
        verbs: [create, patch]
        when: {served: volumesnapshots.snapshot.storage.k8s.io}
  - name: Pooler
    effect: degrades
    needs:
      - {resource: poolers.postgresql.cnpg.io/status, verbs: [update]}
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
    when: {version: ">=1.30.0"}
    effect: degrades
    needs:
      - {resource: databaseroles.postgresql.cnpg.io, verbs: [patch]}
      - {resource: databaseroles.postgresql.cnpg.io/status, verbs: [update, patch]}
      - {resource: secrets, verbs: [create, patch, delete]}
      - owner: databaseroles.postgresql.cnpg.io
