# Recorded with: -n cnpg-system --sa cnpg-manager --operator-version 1.30.0 --watch-namespaces apps --set leader-elect=true --set config-map-name=cnpg-controller-manager-config --set secret-name=cnpg-controller-manager-config --set OPERATOR_NAMESPACE=cnpg-system --set MONITORING_QUERIES_CONFIGMAP=cnpg-default-monitoring
apiVersion: rbac-probe/v1
kind: Probe
name: cloudnative-pg
established:
  recorded: ["1.30.0"]

reconcilers:
  - name: "leader election"
    needs:
      - {leaderElection: {lock: lease, name: db9c8771.cnpg.io}}
  - name: recorded
    needs:
      - {resource: backups.postgresql.cnpg.io, verbs: [watch, create]}
      - {resource: backups.postgresql.cnpg.io/status, verbs: [patch]}
      - {resource: clusterimagecatalogs.postgresql.cnpg.io, verbs: [watch]}
      - {resource: clusters.postgresql.cnpg.io, verbs: [watch]}
      - {resource: clusters.postgresql.cnpg.io/status, verbs: [update, patch]}
      - {resource: configmaps, verbs: [watch, create, delete]}
      - {resource: databaseroles.postgresql.cnpg.io, verbs: [watch]}
      - {resource: databaseroles.postgresql.cnpg.io/status, verbs: [update, patch]}
      - {resource: databases.postgresql.cnpg.io, verbs: [watch, patch]}
      - {resource: databases.postgresql.cnpg.io/status, verbs: [update]}
      - {resource: deployments.apps, verbs: [watch, create, patch]}
      - {resource: failoverquorums.postgresql.cnpg.io, verbs: [watch]}
      - {resource: imagecatalogs.postgresql.cnpg.io, verbs: [watch]}
      - {resource: jobs.batch, verbs: [watch, create]}
      - {resource: leases.coordination.k8s.io, verbs: [watch]}
      - {resource: mutatingwebhookconfigurations.admissionregistration.k8s.io, verbs: [get, patch]}
      - {resource: nodes, verbs: [watch]}
      - {resource: persistentvolumeclaims, verbs: [watch, create, patch]}
      - {resource: poddisruptionbudgets.policy, verbs: [watch, create, patch, delete]}
      - {resource: pods, verbs: [watch, create, patch]}
      - {resource: poolers.postgresql.cnpg.io, verbs: [watch]}
      - {resource: poolers.postgresql.cnpg.io/status, verbs: [update]}
      - {resource: publications.postgresql.cnpg.io, verbs: [watch]}
      - {resource: rolebindings.rbac.authorization.k8s.io, verbs: [watch, create]}
      - {resource: roles.rbac.authorization.k8s.io, verbs: [watch, create]}
      - {resource: scheduledbackups.postgresql.cnpg.io, verbs: [watch]}
      - {resource: scheduledbackups.postgresql.cnpg.io/status, verbs: [patch]}
      - {resource: secrets, verbs: [watch, create, patch, delete]}
      - {resource: serviceaccounts, verbs: [watch, create, patch]}
      - {resource: services, verbs: [watch, create, update, patch]}
      - {resource: subscriptions.postgresql.cnpg.io, verbs: [watch]}
      - {resource: validatingwebhookconfigurations.admissionregistration.k8s.io, verbs: [get, patch]}
      - {resource: configmaps, verbs: [get, watch], scope: own}
      - {resource: deployments.apps, verbs: [list], scope: own}
      - {resource: endpointslices.discovery.k8s.io, verbs: [watch], scope: own}
      - {resource: secrets, verbs: [get, watch, create], scope: own}
      - {resource: leases.coordination.k8s.io, verbs: [create], namespaces: [apps]}
      - {events: core}
      - {events: core, scope: own}
      - {owner: clusters.postgresql.cnpg.io}
      - {owner: databaseroles.postgresql.cnpg.io}
      - {owner: poolers.postgresql.cnpg.io}
      - {role: {name: pg, rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [cnpg-default-monitoring, pg], verbs: [get, watch]}, {apiGroups: [""], resources: [secrets], resourceNames: [pg-app, pg-ca, pg-replication, pg-server, pg-superuser], verbs: [get, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [clusters], resourceNames: [pg], verbs: [get, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [clusters/status], resourceNames: [pg], verbs: [get, patch, update, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [backups], verbs: [list, get, delete]}, {apiGroups: [postgresql.cnpg.io], resources: [backups/status], verbs: [get, patch, update]}, {apiGroups: [""], resources: [events], verbs: [create, patch]}, {apiGroups: [postgresql.cnpg.io], resources: [databases], verbs: [get, update, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [databases/status], verbs: [get, patch, update]}, {apiGroups: [postgresql.cnpg.io], resources: [publications], verbs: [get, update, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [publications/status], verbs: [get, patch, update]}, {apiGroups: [postgresql.cnpg.io], resources: [subscriptions], verbs: [get, update, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [subscriptions/status], verbs: [get, patch, update]}, {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [pg], verbs: [get, update]}, {apiGroups: [postgresql.cnpg.io], resources: [failoverquorums], resourceNames: [pg], verbs: [get, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [failoverquorums/status], resourceNames: [pg], verbs: [get, patch, update, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [databaseroles], verbs: [get, update, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [databaseroles/status], verbs: [get, patch, update]}], bound: true}}
      - {role: {name: pg, rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [cnpg-default-monitoring, pg], verbs: [get, watch]}, {apiGroups: [""], resources: [secrets], resourceNames: [pg-app, pg-ca, pg-replication, pg-server, pg-superuser], verbs: [get, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [clusters], resourceNames: [pg], verbs: [get, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [clusters/status], resourceNames: [pg], verbs: [get, patch, update, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [backups], verbs: [list, get, delete]}, {apiGroups: [postgresql.cnpg.io], resources: [backups/status], verbs: [get, patch, update]}, {apiGroups: [""], resources: [events], verbs: [create, patch]}, {apiGroups: [postgresql.cnpg.io], resources: [databases], verbs: [get, update, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [databases/status], verbs: [get, patch, update]}, {apiGroups: [postgresql.cnpg.io], resources: [publications], verbs: [get, update, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [publications/status], verbs: [get, patch, update]}, {apiGroups: [postgresql.cnpg.io], resources: [subscriptions], verbs: [get, update, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [subscriptions/status], verbs: [get, patch, update]}, {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [pg], verbs: [get, update]}, {apiGroups: [postgresql.cnpg.io], resources: [failoverquorums], resourceNames: [pg], verbs: [get, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [failoverquorums/status], resourceNames: [pg], verbs: [get, patch, update, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [databaseroles], verbs: [get, update, list, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [databaseroles/status], verbs: [get, patch, update]}]}}
      - {role: {name: pool, rules: [{apiGroups: [postgresql.cnpg.io], resources: [poolers], resourceNames: [pool], verbs: [get, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [poolers/status], resourceNames: [pool], verbs: [get, patch, update, watch]}, {apiGroups: [""], resources: [secrets], resourceNames: [pg-pooler, pg-ca, pg-ca, pg-server], verbs: [get, watch]}], bound: true}}
      - {role: {name: pool, rules: [{apiGroups: [postgresql.cnpg.io], resources: [poolers], resourceNames: [pool], verbs: [get, watch]}, {apiGroups: [postgresql.cnpg.io], resources: [poolers/status], resourceNames: [pool], verbs: [get, patch, update, watch]}, {apiGroups: [""], resources: [secrets], resourceNames: [pg-pooler, pg-ca, pg-ca, pg-server], verbs: [get, watch]}]}}
