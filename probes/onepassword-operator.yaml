apiVersion: rbac-probe/v1
kind: Probe
name: onepassword-operator
description: 1Password Connect operator, which syncs vault items to Secrets
operator:
  images: [1password/onepassword-operator]
  module: github.com/1Password/onepassword-operator
  serviceAccount: onepassword-connect-operator
  versions: ">=1.0.0, <1.13.0"
  repository: https://github.com/1Password/onepassword-operator
established:
  read: [v1.0.0, v1.5.0, v1.12.0, 9c3b1b9]
  recorded: [v1.12.0]

settings:
  --metrics-secure: {default: "true"}
watch:
  - {when: {version: "<1.0.2"}, from: WATCH_NAMESPACE, unset: exit}
  - {from: WATCH_NAMESPACE}

informers:
  - resource: [onepassworditems.onepassword.com, deployments.apps]
  - resource: secrets
    lazy: true
    source: pkg/kubernetessecrets/kubernetes_secrets_builder.go
  - resource: namespaces
    lazy: true
    when: {any: [{version: "<1.11.0"}, {watching: all}]}
    reason: the poller reads every Namespace after it changes a Secret, even with AUTO_RESTART off
    source: pkg/onepassword/secret_update_handler.go
  - resource: services
    lazy: true
    when: {enabled: MANAGE_CONNECT}
    reason: looks for an existing Connect server
    source: pkg/onepassword/connect_setup.go

reconcilers:
  - name: OnePasswordItem
    effect: degrades
    source: internal/controller/onepassworditem_controller.go
    needs:
      - {resource: secrets, verbs: [create, update, delete]}
      - {resource: onepassworditems.onepassword.com, verbs: [update], reason: adds and removes its finalizer}
      - {resource: onepassworditems.onepassword.com/status, verbs: [update], when: {version: ">=1.5.0"}}

  - name: Deployment
    effect: degrades
    source: internal/controller/deployment_controller.go
    needs:
      - {resource: secrets, verbs: [create, update, delete]}
      - {resource: deployments.apps, verbs: [update], reason: adds and removes its finalizer}
      - {events: core, when: {version: ">=1.10.1"}}

  - name: poller
    effect: degrades
    source: pkg/onepassword/secret_update_handler.go
    needs:
      - {resource: secrets, verbs: [update]}
      - {resource: deployments.apps, verbs: [update], reason: restarts the users of a changed Secret}
      - resource: namespaces
        verbs: [get]
        names: [$(watched)]
        when: {version: ">=1.11.0", watching: listed}
        optional: true
        reason: without it a Namespace's auto-restart annotation is ignored

  - name: Connect setup
    when: {enabled: MANAGE_CONNECT}
    effect: exits
    source: pkg/onepassword/connect_setup.go
    needs:
      - {resource: [deployments.apps, services], verbs: [create], namespaces: [default], when: {version: "<1.0.2"}}
      - {resource: [deployments.apps, services], verbs: [create], scope: own, when: {version: ">=1.0.2"}}

  - name: leader election
    needs:
      - leaderElection: {lock: leader-for-life, name: onepassword-connect-operator-lock}
        when: {version: "<1.6.0"}
      - leaderElection: {lock: lease, name: c26807fd.onepassword.com}
        when: {enabled: --leader-elect}

  - name: metrics
    needs:
      - metricsAuth: true
        when: {version: ">=1.10.0", enabled: --metrics-secure, not: {equals: {--metrics-bind-address: "0"}}}

  - name: metrics Service
    when: {version: "<1.6.0"}
    scope: own
    optional: true
    effect: degrades
    source: cmd/manager/main.go
    needs:
      - {resource: [pods, replicasets.apps, deployments.apps], verbs: [get], reason: finds the owner for the Service}
      - {resource: services, verbs: [get, create, update]}
      - {resource: servicemonitors.monitoring.coreos.com, verbs: [create], when: {served: servicemonitors.monitoring.coreos.com}}
