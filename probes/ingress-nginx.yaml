apiVersion: rbac-probe/v1
kind: Probe
name: ingress-nginx
description: The Kubernetes project's Ingress controller for NGINX
operator:
  images: [ingress-nginx/controller, ingress-nginx/controller-chroot]
  serviceAccount: ingress-nginx
  versions: ">=1.15.0, <1.16.0"
  repository: https://github.com/kubernetes/ingress-nginx
established:
  read: [controller-v1.15.1]

settings:
  --election-id: {default: ingress-controller-leader}
  --update-status: {default: "true"}
# --watch-namespace-selector filters in the controller, so its informers stay cluster-wide.
watch:
  - {from: --watch-namespace, separator: ""}

informers:
  - resource: [ingresses.networking.k8s.io, services, endpointslices.discovery.k8s.io, secrets, configmaps]
    source: internal/ingress/controller/store/store.go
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
      # These flags hold NAMESPACE/NAME; the controller's own namespace is assumed.
      - resource: services
        verbs: [get]
        scope: own
        when: {any: [{set: --publish-service}, {set: --default-backend-service}]}
        effect: exits
      - {resource: configmaps, verbs: [get], scope: own, when: {set: --configmap}, effect: degrades}
      - {resource: nodes, verbs: [get], optional: true, reason: reads its own Node's zone}
  - name: leader
    when: {not: {enabled: --disable-leader-election}}
    needs:
      - {leaderElection: {lock: lease, name: $(--election-id)}, effect: degrades, reason: only the leader updates status}
  - name: status
    when: {enabled: --update-status}
    effect: degrades
    source: internal/ingress/status/status.go
    needs:
      - {resource: ingresses.networking.k8s.io, verbs: [get]}
      - {resource: ingresses.networking.k8s.io/status, verbs: [update]}
      - {resource: pods, verbs: [list], scope: own, reason: finds the other replicas}
      - resource: nodes
        verbs: [get]
        when: {not: {any: [{set: --publish-service}, {set: --publish-status-address}]}}
        reason: publishes the addresses of its Nodes
  - name: sync
    needs:
      - events: core
