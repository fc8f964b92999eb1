# Recorded with: -n argocd-operator-system --sa argocd-operator-controller-manager --operator-version 0.13.0 --cluster-wide --set leader-elect=true --feature applicationset,notifications,dex,keycloak
# Served: prometheuses.monitoring.coreos.com, servicemonitors.monitoring.coreos.com, prometheusrules.monitoring.coreos.com, ingresses.extensions
apiVersion: rbac-probe/v1
kind: Probe
name: argocd-operator
established:
  recorded: ["0.13.0"]

informers:
  - resource: argocdexports.argoproj.io
  - resource: argocds.argoproj.io
  - resource: clusterrolebindings.rbac.authorization.k8s.io
  - resource: clusterroles.rbac.authorization.k8s.io
  - resource: configmaps
  - resource: cronjobs.batch
  - resource: deployments.apps
  - resource: horizontalpodautoscalers.autoscaling
  - resource: ingresses.networking.k8s.io
  - resource: jobs.batch
  - resource: namespaces
  - resource: networkpolicies.networking.k8s.io
  - resource: notificationsconfigurations.argoproj.io
  - resource: persistentvolumeclaims
  - resource: pods
  - resource: prometheuses.monitoring.coreos.com
  - resource: prometheusrules.monitoring.coreos.com
  - resource: rolebindings.rbac.authorization.k8s.io
  - resource: roles.rbac.authorization.k8s.io
  - resource: secrets
  - resource: serviceaccounts
  - resource: servicemonitors.monitoring.coreos.com
  - resource: services
  - resource: statefulsets.apps

reconcilers:
  - name: "leader election"
    needs:
      - {leaderElection: {lock: lease, name: b674928d.argoproj.io}}
  - name: recorded
    needs:
      - {resource: apiservices.apiregistration.k8s.io, verbs: [get]}
      - {resource: argocdexports.argoproj.io/status, verbs: [update]}
      - {resource: argocds.argoproj.io, verbs: [update]}
      - {resource: argocds.argoproj.io/status, verbs: [update]}
      - {resource: configmaps, verbs: [create, update, delete]}
      - {resource: cronjobs.batch, verbs: [create, update]}
      - {resource: deployments.apps, verbs: [create, update, delete]}
      - {resource: horizontalpodautoscalers.autoscaling, verbs: [create, delete]}
      - {resource: ingresses.extensions, verbs: [delete], optional: true}
      - {resource: ingresses.networking.k8s.io, verbs: [create, update, delete]}
      - {resource: jobs.batch, verbs: [create]}
      - {resource: networkpolicies.networking.k8s.io, verbs: [create]}
      - {resource: notificationsconfigurations.argoproj.io, verbs: [create, delete]}
      - {resource: persistentvolumeclaims, verbs: [create]}
      - {resource: prometheuses.monitoring.coreos.com, verbs: [create, delete]}
      - {resource: prometheusrules.monitoring.coreos.com, verbs: [create, delete]}
      - {resource: rolebindings.rbac.authorization.k8s.io, verbs: [create, update, delete]}
      - {resource: roles.rbac.authorization.k8s.io, verbs: [create, update, delete]}
      - {resource: secrets, verbs: [create, update, delete]}
      - {resource: serviceaccounts, verbs: [create, update, delete]}
      - {resource: servicemonitors.monitoring.coreos.com, verbs: [create, delete]}
      - {resource: services, verbs: [create, delete]}
      - {resource: statefulsets.apps, verbs: [create, update, delete]}
      - {events: core}
      - {events: core, scope: own}
      - {owner: argocdexports.argoproj.io}
      - {owner: argocds.argoproj.io}
      - {owner: notificationsconfigurations.argoproj.io}
      - {role: {name: argocd-applicationset-controller, rules: [{apiGroups: [argoproj.io], resources: [applications, applicationsets, applicationsets/finalizers], verbs: [create, delete, get, list, patch, update, watch]}, {apiGroups: [argoproj.io], resources: [applicationsets/status], verbs: [get, patch, update]}, {apiGroups: [argoproj.io], resources: [appprojects], verbs: [get, list, watch]}, {apiGroups: [""], resources: [events], verbs: [create, get, list, patch, watch]}, {apiGroups: [""], resources: [configmaps], verbs: [create, update, delete, get, list, patch, watch]}, {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}, {apiGroups: [apps, extensions], resources: [deployments], verbs: [get, list, watch]}, {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, delete, get, list, patch, update, watch]}], bound: true}}
      - {role: {name: argocd-applicationset-controller, rules: [{apiGroups: [argoproj.io], resources: [applications, applicationsets, applicationsets/finalizers], verbs: [create, delete, get, list, patch, update, watch]}, {apiGroups: [argoproj.io], resources: [applicationsets/status], verbs: [get, patch, update]}, {apiGroups: [argoproj.io], resources: [appprojects], verbs: [get, list, watch]}, {apiGroups: [""], resources: [events], verbs: [create, get, list, patch, watch]}, {apiGroups: [""], resources: [configmaps], verbs: [create, update, delete, get, list, patch, watch]}, {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}, {apiGroups: [apps, extensions], resources: [deployments], verbs: [get, list, watch]}, {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, delete, get, list, patch, update, watch]}]}}
      - {role: {name: argocd-argocd-application-controller, rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}], bound: true}}
      - {role: {name: argocd-argocd-application-controller, rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}}
      - {role: {name: argocd-argocd-dex-server, rules: [{apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch]}], bound: true}}
      - {role: {name: argocd-argocd-dex-server, rules: [{apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch]}]}}
      - {role: {name: argocd-argocd-notifications-controller, rules: [{apiGroups: [argoproj.io], resources: [applications, appprojects], verbs: [get, list, patch, update, watch]}, {apiGroups: [""], resources: [configmaps, secrets], verbs: [list, watch]}, {apiGroups: [""], resources: [configmaps], resourceNames: [argocd-notifications-cm], verbs: [get]}, {apiGroups: [""], resources: [secrets], resourceNames: [argocd-notifications-secret], verbs: [get]}], bound: true}}
      - {role: {name: argocd-argocd-notifications-controller, rules: [{apiGroups: [argoproj.io], resources: [applications, appprojects], verbs: [get, list, patch, update, watch]}, {apiGroups: [""], resources: [configmaps, secrets], verbs: [list, watch]}, {apiGroups: [""], resources: [configmaps], resourceNames: [argocd-notifications-cm], verbs: [get]}, {apiGroups: [""], resources: [secrets], resourceNames: [argocd-notifications-secret], verbs: [get]}]}}
      - {role: {name: argocd-argocd-redis, rules: [{apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}], bound: true}}
      - {role: {name: argocd-argocd-redis, rules: [{apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}]}}
      - {role: {name: argocd-argocd-redis-ha, rules: [{apiGroups: [""], resources: [endpoints], verbs: [get]}, {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}], bound: true}}
      - {role: {name: argocd-argocd-redis-ha, rules: [{apiGroups: [""], resources: [endpoints], verbs: [get]}, {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}]}}
      - {role: {name: argocd-argocd-server, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, patch, delete]}, {apiGroups: [""], resources: [secrets, configmaps], verbs: [create, get, list, watch, update, patch, delete]}, {apiGroups: [argoproj.io], resources: [applications, applicationsets, appprojects], verbs: [create, get, list, watch, update, delete, patch]}, {apiGroups: [""], resources: [events], verbs: [create, list]}, {apiGroups: [batch], resources: [jobs, cronjobs, cronjobs/finalizers], verbs: [create, update]}], bound: true}}
      - {role: {name: argocd-argocd-server, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, patch, delete]}, {apiGroups: [""], resources: [secrets, configmaps], verbs: [create, get, list, watch, update, patch, delete]}, {apiGroups: [argoproj.io], resources: [applications, applicationsets, appprojects], verbs: [create, get, list, watch, update, delete, patch]}, {apiGroups: [""], resources: [events], verbs: [create, list]}, {apiGroups: [batch], resources: [jobs, cronjobs, cronjobs/finalizers], verbs: [create, update]}]}}
