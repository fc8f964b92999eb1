apiVersion: rbac-probe/v1
kind: Probe
name: ingress-nginx
description: The Kubernetes project's Ingress controller for NGINX
operator:
  # F5's NGINX Ingress Controller is another program, so `nginx-ingress-controller` counts only from these publishers.
  images:
    - ingress-nginx/controller
    - ingress-nginx/controller-chroot
    - bitnami/nginx-ingress-controller
    - bitnamilegacy/nginx-ingress-controller
    - bitnamisecure/nginx-ingress-controller
    - rancher/nginx-ingress-controller
    - rancher/nginx-ingress-controller-chroot
    - kubernetes/ingress/nginx-ingress-controller
    - google_containers/nginx-ingress-controller
  module: k8s.io/ingress-nginx
  serviceAccount: ingress-nginx
  versions: ">=1.0.0, <1.16.0"
  repository: https://github.com/kubernetes/ingress-nginx
established:
  read: [controller-v1.0.0, controller-v1.3.0, controller-v1.4.0, controller-v1.15.1]

settings:
  --election-id: {default: ingress-controller-leader}
  --update-status: {default: "true"}
  --update-status-on-shutdown: {default: "true"}
# --watch-namespace-selector filters in the controller, so its informers stay cluster-wide.
watch:
  - {from: --watch-namespace, separator: ""}

informers:
  - resource: [ingresses.networking.k8s.io, services, secrets, configmaps]
    source: internal/ingress/controller/store/store.go
  - {resource: endpoints, when: {version: "<1.4.0"}}
  - resource: endpointslices.discovery.k8s.io
    when: {version: ">=1.4.0"}
    effect: degrades
    reason: it starts without them, but no Service has a backend
  - {resource: namespaces, when: {set: --watch-namespace-selector}}
  - resource: ingressclasses.networking.k8s.io
    when: {watching: all}
    effect: degrades
    reason: without it, an Ingress is matched by its annotation only and ingressClassName is ignored
    source: cmd/nginx/main.go
  - resource: ingressclasses.networking.k8s.io
    when: {watching: listed}
    optional: true
    effect: degrades
    reason: without it, an Ingress is matched by its annotation only and ingressClassName is ignored
    source: cmd/nginx/main.go

reconcilers:
  - name: startup
    source: cmd/nginx/main.go
    needs:
      - {resource: pods, verbs: [get], scope: own, effect: exits, reason: reads its own Pod}
      - {resource: namespaces, verbs: [get], names: [$(watched)], when: {watching: listed}, effect: exits}
      - resource: services
        verbs: [get]
        names: [$(name of --publish-service)]
        namespaces: [$(namespace of --publish-service)]
        when: {set: --publish-service}
        effect: exits
      - resource: services
        verbs: [get]
        names: [$(name of --default-backend-service)]
        namespaces: [$(namespace of --default-backend-service)]
        when: {set: --default-backend-service}
        effect: exits
      - resource: configmaps
        verbs: [get]
        names: [$(name of --configmap)]
        namespaces: [$(namespace of --configmap)]
        when: {set: --configmap}
        effect: degrades
      - {resource: nodes, verbs: [get], when: {version: ">=1.6.0"}, optional: true, reason: reads its own Node's zone}
  - name: leader
    when: {not: {enabled: --disable-leader-election}}
    effect: degrades
    reason: only the leader updates status
    source: internal/ingress/controller/status.go
    needs:
      - {leaderElection: {lock: configmap, name: $(--election-id)}, when: {version: "<1.3.1"}}
      - {leaderElection: {lock: lease, name: $(--election-id)}, when: {version: ">=1.3.0"}}
  - name: status
    when: {enabled: --update-status, not: {enabled: --disable-leader-election}}
    effect: degrades
    source: internal/ingress/status/status.go
    needs: &status
      - {resource: ingresses.networking.k8s.io, verbs: [get]}
      - {resource: ingresses.networking.k8s.io/status, verbs: [update]}
      - {resource: pods, verbs: [list], scope: own, reason: finds the other replicas}
      - resource: nodes
        verbs: [get]
        when: {not: {any: [{set: --publish-service}, {set: --publish-status-address}]}}
        reason: publishes the addresses of its Nodes
  - name: shutdown
    when: {enabled: [--update-status, --disable-leader-election, --update-status-on-shutdown]}
    optional: true
    effect: degrades
    reason: with no leader, status is only cleared as the last Pod stops
    source: internal/ingress/controller/nginx.go
    needs: *status
  - name: sync
    needs:
      - events: core
