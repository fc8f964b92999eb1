apiVersion: rbac-probe/v1
kind: Probe
name: argocd-operator
description: Argo CD operator, which runs Argo CD instances
operator:
  images: [argoprojlabs/argocd-operator]
  module: github.com/argoproj-labs/argocd-operator
  serviceAccount: argocd-operator-controller-manager
  versions: ">=0.8.0, <0.19.0"
  repository: https://github.com/argoproj-labs/argocd-operator
established:
  read: [v0.8.0, v0.10.0, v0.13.0, v0.16.0, v0.18.0]
  recorded: [v0.13.0]

watch:
  - {from: WATCH_NAMESPACE}
features:
  source-namespaces: an ArgoCD sets sourceNamespaces
  applicationset: an ArgoCD enables the ApplicationSet controller
  notifications: an ArgoCD enables the notifications controller
  dex: an ArgoCD signs in through Dex
  keycloak: an ArgoCD signs in through Keycloak

informers:
  - resource:
      - argocds.argoproj.io
      - configmaps
      - secrets
      - services
      - deployments.apps
      - statefulsets.apps
      - ingresses.networking.k8s.io
      - roles.rbac.authorization.k8s.io
      - rolebindings.rbac.authorization.k8s.io
    effect: exits
    source: controllers/argocd/util.go
  - {resource: notificationsconfigurations.argoproj.io, effect: exits, when: &notifications {version: ">=0.10.0"}}
  - {resource: namespacemanagements.argoproj.io, effect: exits, when: {version: ">=0.16.0"}}
  - {resource: networkpolicies.networking.k8s.io, lazy: true, when: {version: ">=0.10.1, <0.18.0"}}
  - {resource: networkpolicies.networking.k8s.io, effect: exits, when: {version: ">=0.18.0"}}
  - resource: clustertrustbundles.certificates.k8s.io
    effect: exits
    when: {version: ">=0.18.0", served: clustertrustbundles.certificates.k8s.io/v1beta1}
  - {resource: authentications.config.openshift.io, lazy: true, when: {version: ">=0.18.0", served: config.openshift.io/v1}}
  - resource: [namespaces, clusterroles.rbac.authorization.k8s.io, clusterrolebindings.rbac.authorization.k8s.io]
    effect: exits
    reason: watched cluster-wide even when WATCH_NAMESPACE is set
    source: controllers/argocd/util.go
  - resource: [argocdexports.argoproj.io, jobs.batch, cronjobs.batch, persistentvolumeclaims]
    effect: exits
    source: controllers/argocdexport/argocdexport_controller.go
  - resource: [serviceaccounts, pods, horizontalpodautoscalers.autoscaling]
    lazy: true
    reason: reconciling an ArgoCD reads these through the cache
  - {resource: routes.route.openshift.io, effect: exits, when: &routes {served: route.openshift.io/v1}}
  - resource: [prometheuses.monitoring.coreos.com, servicemonitors.monitoring.coreos.com]
    effect: exits
    when: &prometheus {served: monitoring.coreos.com/v1}
  - {resource: prometheusrules.monitoring.coreos.com, lazy: true, when: *prometheus}
  - {resource: clusterversions.config.openshift.io, lazy: true, when: {served: config.openshift.io/v1}}
  - resource: deploymentconfigs.apps.openshift.io
    effect: exits
    when: &templates {version: "<0.16.0", served: [apps.openshift.io/v1, template.openshift.io/v1]}
  - {resource: oauthclients.oauth.openshift.io, lazy: true, when: *templates}

reconcilers:
  - name: startup
    effect: degrades
    source: controllers/argoutil/api.go
    needs:
      - resource: apiservices.apiregistration.k8s.io
        verbs: [get]
        names: [v1.monitoring.coreos.com, v1.route.openshift.io, v1.apps.openshift.io, v1.template.openshift.io, v1.config.openshift.io]
        optional: true
        reason: asked about each API that discovery lacks; a refusal ends the detection early

  - name: ArgoCD
    effect: degrades
    source: controllers/argocd/util.go
    needs:
      - {resource: [argocds.argoproj.io, argocds.argoproj.io/status], verbs: [update]}
      - resource:
          - configmaps
          - secrets
          - services
          - serviceaccounts
          - deployments.apps
          - statefulsets.apps
          - ingresses.networking.k8s.io
          - horizontalpodautoscalers.autoscaling
          - roles.rbac.authorization.k8s.io
          - rolebindings.rbac.authorization.k8s.io
        verbs: [create, update, delete]
      - {resource: networkpolicies.networking.k8s.io, verbs: [create, update], when: {version: ">=0.10.1"}}
      - {resource: notificationsconfigurations.argoproj.io, verbs: [create, delete], when: *notifications}
      - resource: namespacemanagements.argoproj.io/status
        verbs: [update]
        when: {version: ">=0.16.0", enabled: ALLOW_NAMESPACE_MANAGEMENT_IN_NAMESPACE_SCOPED_INSTANCES}
      - resource: [configmaps, secrets]
        verbs: [get, patch]
        when: {version: ">=0.17.0", not: {equals: {MEMORY_OPTIMIZATION_ENABLED: "false"}}}
        reason: the cache drops their data, so it reads them live and labels them
        source: cmd/main.go
      - resource: namespaces
        verbs: [update]
        when: {any: [{feature: source-namespaces}, {set: ARGOCD_CLUSTER_CONFIG_NAMESPACES}, {enabled: REMOVE_MANAGED_BY_LABEL_ON_ARGOCD_DELETION}]}
        reason: labels the namespaces that an instance manages
      - {resource: routes.route.openshift.io, verbs: [create, update, delete], when: *routes}
      - {resource: routes.route.openshift.io/custom-host, verbs: [create, update], when: *routes, reason: it chooses each Route's host}
      - {resource: prometheuses.monitoring.coreos.com, verbs: [create, update, delete], when: *prometheus}
      - {resource: [servicemonitors.monitoring.coreos.com, prometheusrules.monitoring.coreos.com], verbs: [create, delete], when: *prometheus}
      - {resource: events, verbs: [create], optional: true}
      - owner: argocds.argoproj.io

  # The names are those of an instance called argocd. The controller's rules include those of the other Roles.
  - name: roles
    effect: degrades
    source: controllers/argocd/role.go
    needs:
      - role: {name: argocd-argocd-application-controller, rules: &everything [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}], bound: true}
        when: {not: {set: CONTROLLER_CLUSTER_ROLE}}
      - role:
          name: argocd-argocd-server
          rules:
            - {apiGroups: ["*"], resources: ["*"], verbs: [get, patch, delete]}
            - {apiGroups: [""], resources: [secrets, configmaps], verbs: [create, list, watch, update]}
            - {apiGroups: [argoproj.io], resources: [applications, applicationsets, appprojects], verbs: [create, list, watch, update]}
            - {apiGroups: [""], resources: [events], verbs: [create, list]}
            - {apiGroups: [batch], resources: [jobs, cronjobs, cronjobs/finalizers], verbs: [create, update]}
          bound: true
        when: {set: CONTROLLER_CLUSTER_ROLE, not: {set: SERVER_CLUSTER_ROLE}}
      - role:
          name: argocd-argocd-redis-ha
          rules:
            - {apiGroups: [""], resources: [endpoints], verbs: [get]}
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
          bound: true
        when: {set: CONTROLLER_CLUSTER_ROLE}
      - role:
          name: argocd-argocd-dex-server
          rules: [{apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch]}]
          bound: true
        when: {set: CONTROLLER_CLUSTER_ROLE, feature: dex}
      - role:
          name: argocd-applicationset-controller
          rules:
            - apiGroups: [argoproj.io]
              resources: [applications, applicationsets, applicationsets/finalizers]
              verbs: [get, list, watch, create, update, patch, delete]
            - {apiGroups: [argoproj.io], resources: [applicationsets/status], verbs: [get, update, patch]}
            - {apiGroups: [argoproj.io], resources: [appprojects], verbs: [get, list, watch]}
            - {apiGroups: [""], resources: [events], verbs: [get, list, watch, create, patch]}
            - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
            - {apiGroups: [apps, extensions], resources: [deployments], verbs: [get, list, watch]}
            - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, patch, delete]}
          bound: true
        when: {set: CONTROLLER_CLUSTER_ROLE, feature: applicationset}
        source: controllers/argocd/applicationset.go
      - role:
          name: argocd-argocd-notifications-controller
          rules:
            - {apiGroups: [argoproj.io], resources: [applications, appprojects], verbs: [get, list, watch, update, patch]}
            - {apiGroups: [""], resources: [configmaps, secrets], verbs: [list, watch]}
            - {apiGroups: [""], resources: [configmaps], resourceNames: [argocd-notifications-cm], verbs: [get]}
            - {apiGroups: [""], resources: [secrets], resourceNames: [argocd-notifications-secret], verbs: [get]}
          bound: true
        when: {set: CONTROLLER_CLUSTER_ROLE, feature: notifications}
        source: controllers/argocd/notifications.go
      - {roleBinding: {clusterRole: $(CONTROLLER_CLUSTER_ROLE)}, when: {set: CONTROLLER_CLUSTER_ROLE}}
      - {roleBinding: {clusterRole: $(SERVER_CLUSTER_ROLE)}, when: {set: SERVER_CLUSTER_ROLE}}

  - name: cluster roles
    when: {set: ARGOCD_CLUSTER_CONFIG_NAMESPACES}
    effect: degrades
    source: controllers/argocd/role.go
    needs:
      - clusterRole: {name: argocd-argocd-argocd-application-controller, rules: *everything, bound: true}
      - {resource: [clusterroles.rbac.authorization.k8s.io, clusterrolebindings.rbac.authorization.k8s.io], verbs: [update, delete]}

  - name: Keycloak
    when: *templates
    effect: degrades
    source: controllers/argocd/keycloak.go
    needs:
      - {resource: templateinstances.template.openshift.io, verbs: [create, delete]}
      - {resource: deploymentconfigs.apps.openshift.io, verbs: [get, update]}
      - {resource: oauthclients.oauth.openshift.io, verbs: [get, create, delete]}
      - {resource: proxies.config.openshift.io, verbs: [get], names: [cluster], optional: true, reason: without it a cluster proxy goes unnoticed}
      - {resource: configmaps, verbs: [get], names: [console-config], namespaces: [openshift-console], optional: true}

  - name: Keycloak removal
    when: {feature: keycloak, version: "<0.16.0", not: *templates}
    effect: degrades
    source: controllers/argocd/keycloak.go
    needs:
      - resource: ingresses.extensions
        verbs: [delete]
        names: [keycloak]
        optional: true
        reason: Keycloak's Ingress is deleted through an API that Kubernetes 1.22 removed, so it stays behind

  - name: ArgoCDExport
    effect: degrades
    source: controllers/argocdexport/job.go
    needs:
      - {resource: [argocdexports.argoproj.io, argocdexports.argoproj.io/status], verbs: [update]}
      - {resource: [jobs.batch, persistentvolumeclaims], verbs: [create]}
      - {resource: [cronjobs.batch, secrets], verbs: [create, update]}
      - owner: argocdexports.argoproj.io

  - name: notifications
    when: *notifications
    effect: degrades
    source: controllers/notificationsconfiguration/configmap.go
    needs:
      - {resource: configmaps, verbs: [create, update]}
      - owner: notificationsconfigurations.argoproj.io

  - name: leader election
    when: {enabled: --leader-elect}
    needs:
      - leaderElection: {lock: lease, name: b674928d.argoproj.io}
