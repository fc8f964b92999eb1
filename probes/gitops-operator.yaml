apiVersion: rbac-probe/v1
kind: Probe
name: gitops-operator
description: OpenShift GitOps operator, which embeds the Argo CD and Argo Rollouts operators
operator:
  images:
    - redhat-developer/gitops-operator
    - openshift-gitops-1/gitops-rhel8-operator
    - openshift-gitops-1/gitops-rhel9-operator
  module: github.com/redhat-developer/gitops-operator
  serviceAccount: openshift-gitops-operator-controller-manager
  versions: ">=1.13.0, <1.22.0"
  repository: https://github.com/redhat-developer/gitops-operator
established:
  # The branches of 1.13, 1.16, 1.18, 1.19 and 1.21, and the development branch after 1.21.
  read: [d2f24b28, 780f7159, 81e51c2e, 3efbdb41, b6e47046, 5a448d94]

watch:
  - {is: all}
features:
  rollouts: a RolloutManager exists

informers:
  - resource:
      - argocds.argoproj.io
      - notificationsconfigurations.argoproj.io
      - rolloutmanagers.argoproj.io
      - namespaces
      - configmaps
      - secrets
      - services
      - deployments.apps
      - statefulsets.apps
      - ingresses.networking.k8s.io
      - networkpolicies.networking.k8s.io
      - roles.rbac.authorization.k8s.io
      - rolebindings.rbac.authorization.k8s.io
      - clusterroles.rbac.authorization.k8s.io
      - clusterrolebindings.rbac.authorization.k8s.io
    effect: exits
    source: cmd/main.go
  - {resource: namespacemanagements.argoproj.io, when: {version: ">=1.18.0"}, effect: exits}
  - resource: deploymentconfigs.apps.openshift.io
    when: &templates {version: "<1.18.0", served: [apps.openshift.io/v1, template.openshift.io/v1]}
    effect: exits
  - {resource: oauthclients.oauth.openshift.io, lazy: true, when: *templates}
  - resource: [serviceaccounts, pods, horizontalpodautoscalers.autoscaling]
    lazy: true
    reason: reconciling an ArgoCD reads these through the cache
  # Up to 1.21 these two controllers start without asking whether the cluster is OpenShift.
  - resource: gitopsservices.pipelines.openshift.io
    when: &service {any: [{version: "<1.22.0"}, {served: config.openshift.io/v1}]}
    effect: exits
    source: controllers/gitopsservice_controller.go
  - resource: routes.route.openshift.io
    when: {any: [{version: "<1.22.0"}, {served: route.openshift.io/v1}]}
    effect: exits
    source: controllers/argocd_controller.go
  - resource: [prometheuses.monitoring.coreos.com, servicemonitors.monitoring.coreos.com]
    when: &prometheus {served: monitoring.coreos.com/v1}
    effect: exits
  - {resource: prometheusrules.monitoring.coreos.com, lazy: true, when: *prometheus}
  - {resource: clusterversions.config.openshift.io, lazy: true, when: {served: config.openshift.io/v1}}
  - {resource: ingresses.config.openshift.io, lazy: true, when: {version: ">=1.17.0", served: config.openshift.io/v1}}
  - {resource: [consolelinks.console.openshift.io, consoleplugins.console.openshift.io], lazy: true, when: &console {served: console.openshift.io/v1}}
  - {resource: authentications.config.openshift.io, lazy: true, when: {version: ">=1.20.0", served: config.openshift.io/v1}}
  - resource: apiservers.config.openshift.io
    when: &tls-profile
      version: ">=1.22.0"
      served: config.openshift.io/v1
      not: {any: [{enabled: --disable-cluster-tls-profile}, {enabled: DISABLE_CLUSTER_TLS_PROFILE}]}
    effect: exits
    source: cmd/main.go
  - {resource: resourcequotas, lazy: true, when: *service, source: controllers/gitopsservice_controller.go}
  - {resource: customresourcedefinitions.apiextensions.k8s.io, lazy: true, when: {feature: rollouts}}

reconcilers:
  - name: startup
    source: cmd/main.go
    needs:
      - {resource: apiservers.config.openshift.io, verbs: [get], names: [cluster], when: *tls-profile, effect: exits, reason: reads the cluster's TLS profile}
      - {resource: apiservices.apiregistration.k8s.io, verbs: [get], optional: true, effect: degrades, reason: asked about each API that discovery lacks}

  # The names are those of the default instance.
  - name: roles
    effect: degrades
    source: controllers/argocd/openshift/openshift.go
    needs:
      - resource: clusterroles.rbac.authorization.k8s.io
        verbs: [get]
        names: [admin]
        reason: read on every reconcile, even when CONTROLLER_CLUSTER_ROLE replaces the copy
      - role:
          name: openshift-gitops-argocd-application-controller
          rules:
            - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
            - {apiGroups: [monitoring.coreos.com], resources: ["*"], verbs: ["*"]}
            - {apiGroups: [argoproj.io], resources: [applications, applicationsets, appprojects, argocds], verbs: ["*"]}
          copies: admin
          bound: true
        scope: watched
        when: {not: {set: CONTROLLER_CLUSTER_ROLE}}
        reason: written to each instance's namespace and to each namespace that it manages
      - role:
          name: openshift-gitops-argocd-server
          rules:
            - {apiGroups: ["*"], resources: ["*"], verbs: [get, patch, delete]}
            - {apiGroups: [""], resources: [secrets, configmaps], verbs: [create, list, watch, update]}
            - {apiGroups: [argoproj.io], resources: [applications, applicationsets, appprojects], verbs: [create, list, watch, update]}
            - {apiGroups: [""], resources: [events], verbs: [create, list]}
            - {apiGroups: [batch], resources: [jobs, cronjobs, cronjobs/finalizers], verbs: [create, update]}
          bound: true
        when: {not: {set: SERVER_CLUSTER_ROLE}}
        source: argocd-operator/controllers/argocd/policyrule.go
      - {roleBinding: {clusterRole: $(CONTROLLER_CLUSTER_ROLE)}, when: {set: CONTROLLER_CLUSTER_ROLE}}
      - {roleBinding: {clusterRole: $(SERVER_CLUSTER_ROLE)}, when: {set: SERVER_CLUSTER_ROLE}}

  - name: cluster roles
    when: {set: ARGOCD_CLUSTER_CONFIG_NAMESPACES}
    effect: degrades
    source: controllers/argocd/openshift/openshift.go
    needs:
      - clusterRole:
          name: openshift-gitops-openshift-gitops-argocd-application-controller
          rules:
            - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
            - {nonResourceURLs: ["*"], verbs: [get, list]}
            - apiGroups:
                - operators.coreos.com
                - operator.openshift.io
                - user.openshift.io
                - config.openshift.io
                - console.openshift.io
                - machine.openshift.io
                - machineconfiguration.openshift.io
                - rbac.authorization.k8s.io
                - storage.k8s.io
              resources: ["*"]
              verbs: ["*"]
            - {apiGroups: [""], resources: [namespaces, persistentvolumeclaims, persistentvolumes, configmaps], verbs: ["*"]}
            - {apiGroups: [compliance.openshift.io], resources: [scansettingbindings], verbs: ["*"]}
          bound: true
      - clusterRole:
          name: openshift-gitops-openshift-gitops-argocd-application-controller
          rules: [{apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}]
          bound: true
        when: {version: ">=1.16.0"}
      - {resource: [clusterroles.rbac.authorization.k8s.io, clusterrolebindings.rbac.authorization.k8s.io], verbs: [update, delete]}

  - name: ArgoCD
    effect: degrades
    source: argocd-operator/controllers/argocd/util.go
    needs:
      - {resource: [argocds.argoproj.io, argocds.argoproj.io/status, namespaces], verbs: [update]}
      - {resource: namespacemanagements.argoproj.io/status, verbs: [update], when: {version: ">=1.18.0"}}
      - resource:
          - configmaps
          - secrets
          - services
          - serviceaccounts
          - deployments.apps
          - statefulsets.apps
          - ingresses.networking.k8s.io
          - networkpolicies.networking.k8s.io
          - horizontalpodautoscalers.autoscaling
          - roles.rbac.authorization.k8s.io
          - rolebindings.rbac.authorization.k8s.io
        verbs: [create, update, delete]
      - resource: [configmaps, secrets]
        verbs: [get, patch]
        when: {version: ">=1.19.0", not: {equals: {MEMORY_OPTIMIZATION_ENABLED: "false"}}}
        reason: the cache drops their data, so it reads them live and labels them
        source: cmd/main.go
      - {resource: notificationsconfigurations.argoproj.io, verbs: [create, delete]}
      - {resource: routes.route.openshift.io, verbs: [create, update, delete], when: &routes {served: route.openshift.io/v1}}
      - {resource: routes.route.openshift.io/custom-host, verbs: [create, update], when: *routes, reason: it chooses each Route's host}
      - {resource: prometheuses.monitoring.coreos.com, verbs: [create, update, delete], when: *prometheus}
      - {resource: serviceaccounts/token, verbs: [create], when: {version: ">=1.21.0"}, reason: Dex logs in to OpenShift with it}
      - {resource: events, verbs: [create], optional: true}
      - owner: argocds.argoproj.io
      - owner: notificationsconfigurations.argoproj.io

  - name: Keycloak
    when: *templates
    effect: degrades
    source: argocd-operator/controllers/argocd/keycloak.go
    needs:
      - {resource: templateinstances.template.openshift.io, verbs: [create, delete]}
      - {resource: deploymentconfigs.apps.openshift.io, verbs: [get, update]}
      - {resource: oauthclients.oauth.openshift.io, verbs: [get, create, delete]}

  - name: GitopsService
    when: *service
    effect: degrades
    source: controllers/gitopsservice_controller.go
    needs:
      - {resource: gitopsservices.pipelines.openshift.io, verbs: [create]}
      - {resource: namespaces, verbs: [create, update]}
      - {resource: argocds.argoproj.io, verbs: [create, update, delete], namespaces: [openshift-gitops], reason: manages the default instance}
      - {resource: resourcequotas, verbs: [delete], namespaces: [openshift-gitops]}
      - clusterRole:
          name: gitops-service-cluster
          rules:
            - {apiGroups: [argoproj.io], resources: [applications], verbs: [get, list, watch]}
            - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
          bound: true
      - {resource: clusterroles.rbac.authorization.k8s.io, verbs: [update]}
      - owner: gitopsservices.pipelines.openshift.io

  - name: console
    when: *console
    effect: degrades
    needs:
      - {resource: consolelinks.console.openshift.io, verbs: [create, update, delete], source: controllers/argocd_controller.go}
      - {resource: consoleplugins.console.openshift.io, verbs: [create, update], source: controllers/consoleplugin.go}

  - name: monitoring
    when: *prometheus
    effect: degrades
    source: controllers/argocd_metrics_controller.go
    needs:
      - {resource: servicemonitors.monitoring.coreos.com, verbs: [create, update, delete]}
      - {resource: prometheusrules.monitoring.coreos.com, verbs: [create, delete]}
      - role:
          name: openshift-gitops-read
          rules: [{apiGroups: [""], resources: [endpoints, services, pods], verbs: [get, list, watch]}]
          bound: true

  - name: RolloutManager
    when: {feature: rollouts}
    effect: degrades
    source: argo-rollouts-manager/controllers/resources.go
    needs:
      - {resource: rolloutmanagers.argoproj.io/status, verbs: [update]}
      - {resource: pods, verbs: [delete], reason: restarts the controller when its plugins change}
      # Stricter than the API server: holding every right of the Rollouts controller would do too.
      - {resource: clusterroles.rbac.authorization.k8s.io, verbs: [create, update, delete, escalate, bind]}
      - {resource: clusterrolebindings.rbac.authorization.k8s.io, verbs: [create, update, delete]}
      - owner: rolloutmanagers.argoproj.io

  - name: leader election
    when: {enabled: --leader-elect}
    needs:
      - leaderElection: {lock: lease, name: 2b63967d.openshift.io}

  - name: metrics
    when: {enabled: --metrics-secure}
    needs:
      - metricsAuth: true
