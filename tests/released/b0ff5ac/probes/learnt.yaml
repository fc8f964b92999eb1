apiVersion: rbac-probe/v1
kind: Probe
name: operator
partial: true

informers:
  - resource: nodes

reconcilers:
  - name: "leader election"
    needs:
      - {leaderElection: {lock: lease, name: lock}}
  - name: log
    needs:
      - {role: {rules: [
          {apiGroups: [""], resources: [secrets], verbs: [get]}]}, scope: own}
