# Recorded with: -n kustomize-system --sa kustomize-controller --operator-version 1.9.4 --watch-namespaces kustomize-system --set watch-all-namespaces=false --set enable-leader-election=true --feature impersonation
apiVersion: rbac-probe/v1
kind: Probe
name: kustomize-controller
established:
  recorded: ["1.9.4"]

reconcilers:
  - name: "leader election"
    needs:
      - {leaderElection: {lock: lease, name: kustomize-controller-leader-election}}
  - name: recorded
    needs:
      - {resource: buckets.source.toolkit.fluxcd.io, verbs: [watch]}
      - {resource: configmaps, verbs: [get, watch]}
      - {resource: gitrepositories.source.toolkit.fluxcd.io, verbs: [watch]}
      - {resource: kustomizations.kustomize.toolkit.fluxcd.io, verbs: [get, watch, patch]}
      - {resource: kustomizations.kustomize.toolkit.fluxcd.io/status, verbs: [patch]}
      - {resource: ocirepositories.source.toolkit.fluxcd.io, verbs: [watch]}
      - {resource: secrets, verbs: [get, watch]}
      - {resource: serviceaccounts, verbs: [watch, impersonate]}
      - {path: /livez/ping, verbs: [head]}
      - {events: core}
