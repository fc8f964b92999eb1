# Recorded with: -n cert-manager --sa cert-manager --operator-version 1.21.1 --watch-namespaces apps --set leader-election-namespace=kube-system
apiVersion: rbac-probe/v1
kind: Probe
name: cert-manager
established:
  recorded: ["1.21.1"]

reconcilers:
  - name: "leader election"
    needs:
      - {leaderElection: {lock: lease, name: cert-manager-controller}, namespaces: [kube-system]}
  - name: recorded
    needs:
      - {resource: certificaterequests.cert-manager.io, verbs: [watch, create, delete]}
      - {resource: certificaterequests.cert-manager.io/status, verbs: [update]}
      - {resource: certificates.cert-manager.io, verbs: [get, watch, create, update, delete]}
      - {resource: certificates.cert-manager.io/status, verbs: [update]}
      - {resource: challenges.acme.cert-manager.io, verbs: [watch, create, patch, apply]}
      - {resource: challenges.acme.cert-manager.io/status, verbs: [update]}
      - {resource: ingresses.networking.k8s.io, verbs: [watch, create, delete]}
      - {resource: issuers.cert-manager.io, verbs: [watch]}
      - {resource: issuers.cert-manager.io/status, verbs: [update]}
      - {resource: orders.acme.cert-manager.io, verbs: [watch, create]}
      - {resource: orders.acme.cert-manager.io/status, verbs: [update]}
      - {resource: pods, verbs: [watch, create, delete]}
      - {resource: secrets, verbs: [get, watch, create, patch, delete, apply]}
      - {resource: services, verbs: [watch, create, delete]}
      - {path: /livez/ping, verbs: [head]}
      - {events: core}
      - {events: core, namespaces: [kube-system]}
      - {owner: certificaterequests.cert-manager.io}
      - {owner: certificates.cert-manager.io}
      - {owner: challenges.acme.cert-manager.io}
      - {owner: ingresses.networking.k8s.io}
      - {owner: orders.acme.cert-manager.io}
