apiVersion: rbac-probe/v1
kind: Report
outcome: fail
summary:
  checks: 30
  gaps: 6
  unknown: 0
  required: 12
  baselined: 0
notes:
- "No cluster was asked: this is what the manifests grant on a new Kubernetes 1.34 cluster."
assessments:
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  outcome: fail
  summary:
    checks: 30
    gaps: 6
    unknown: 0
    required: 12
    baselined: 0
  probes:
  - name: traps
  watching:
    mode: listed
    namespaces:
    - traps-team
    source: "--watch-namespaces"
  notes: []
findings:
- code: ineffective-rule
  severity: warning
  message: "Role traps/own has list and watch on nodes, but only a ClusterRoleBinding can grant what is cluster-scoped."
  subject: "system:serviceaccount:traps:operator"
  workload: ""
  origin:
    file: cluster.yaml
    line: 14
- code: ineffective-rule
  severity: warning
  message: "Role traps/own limits create on leases.coordination.k8s.io by resourceNames, but those requests carry no name."
  subject: "system:serviceaccount:traps:operator"
  workload: ""
  origin:
    file: cluster.yaml
    line: 14
- code: ineffective-rule
  severity: warning
  message: "Role traps-team/team has get, list and watch on nodes and namespaces, but only a ClusterRoleBinding can grant what is cluster-scoped."
  subject: "system:serviceaccount:traps:operator"
  workload: ""
  origin:
    file: cluster.yaml
    line: 33
- code: ineffective-rule
  severity: warning
  message: "Role traps-team/team has get on pods/*, but a * after the slash matches nothing. Name each subresource."
  subject: "system:serviceaccount:traps:operator"
  workload: ""
  origin:
    file: cluster.yaml
    line: 33
checks:
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: list
  group: ""
  resource: configmaps
  subresource: ""
  name: ""
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: list
  group: ""
  resource: configmaps
  subresource: ""
  name: ""
  namespace: traps
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: list
  group: ""
  resource: configmaps
  subresource: ""
  name: ""
  namespace: traps-team
  path: ""
  level: required
  result: allowed
  evidence: manifests
  reason: "RBAC: allowed by RoleBinding traps-team/by-group of Role traps-team/by-group"
  neededBy:
  - informer
  needs:
  - by: informer
    origin:
      file: probes/written.yaml
      line: 6
  effect: hangs
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: watch
  group: ""
  resource: configmaps
  subresource: ""
  name: ""
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: watch
  group: ""
  resource: configmaps
  subresource: ""
  name: ""
  namespace: traps
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: watch
  group: ""
  resource: configmaps
  subresource: ""
  name: ""
  namespace: traps-team
  path: ""
  level: required
  result: allowed
  evidence: manifests
  reason: "RBAC: allowed by RoleBinding traps-team/by-group of Role traps-team/by-group"
  neededBy:
  - informer
  needs:
  - by: informer
    origin:
      file: probes/written.yaml
      line: 6
  effect: degrades
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: list
  group: apps
  resource: deployments
  subresource: ""
  name: ""
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: list
  group: apps
  resource: deployments
  subresource: ""
  name: ""
  namespace: traps
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: list
  group: apps
  resource: deployments
  subresource: ""
  name: ""
  namespace: traps-team
  path: ""
  level: required
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
  needs:
  - by: informer
    origin:
      file: probes/written.yaml
      line: 7
  effect: hangs
  cause:
    code: wrong-api-group
    message: "Role traps-team/team lists deployments under the API group \"\", but the request is for \"apps\"."
    repair: "Grant deployments under apiGroups: [\"apps\"]."
    object: "Role traps-team/team"
    rule: 4
    origin:
      file: cluster.yaml
      line: 33
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: watch
  group: apps
  resource: deployments
  subresource: ""
  name: ""
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: watch
  group: apps
  resource: deployments
  subresource: ""
  name: ""
  namespace: traps
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: watch
  group: apps
  resource: deployments
  subresource: ""
  name: ""
  namespace: traps-team
  path: ""
  level: required
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
  needs:
  - by: informer
    origin:
      file: probes/written.yaml
      line: 7
  effect: degrades
  cause:
    code: wrong-api-group
    message: "Role traps-team/team lists deployments under the API group \"\", but the request is for \"apps\"."
    repair: "Grant deployments under apiGroups: [\"apps\"]."
    object: "Role traps-team/team"
    rule: 4
    origin:
      file: cluster.yaml
      line: 33
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: update
  group: apps
  resource: deployments
  subresource: status
  name: ""
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - rollout
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: update
  group: apps
  resource: deployments
  subresource: status
  name: ""
  namespace: traps
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - rollout
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: update
  group: apps
  resource: deployments
  subresource: status
  name: ""
  namespace: traps-team
  path: ""
  level: required
  result: allowed
  evidence: manifests
  reason: "RBAC: allowed by RoleBinding traps-team/team of Role traps-team/team"
  neededBy:
  - rollout
  needs:
  - by: rollout
    origin:
      file: probes/written.yaml
      line: 14
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: create
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: ""
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - lock
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: create
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: ""
  namespace: traps
  path: ""
  level: required
  result: forbidden
  evidence: manifests
  neededBy:
  - lock
  needs:
  - by: lock
    origin:
      file: probes/written.yaml
      line: 11
  cause:
    code: resource-names
    message: "Role traps/own limits leases.coordination.k8s.io to the name \"lock\", but this request carries no name, or may be for any."
    repair: "Move the verb to a rule without resourceNames."
    object: "Role traps/own"
    rule: 1
    origin:
      file: cluster.yaml
      line: 14
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: create
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: ""
  namespace: traps-team
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - lock
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: get
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: lock
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - lock
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: get
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: lock
  namespace: traps
  path: ""
  level: required
  result: allowed
  evidence: manifests
  reason: "RBAC: allowed by RoleBinding traps/own of Role traps/own"
  neededBy:
  - lock
  needs:
  - by: lock
    origin:
      file: probes/written.yaml
      line: 11
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: get
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: lock
  namespace: traps-team
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - lock
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: update
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: lock
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - lock
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: update
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: lock
  namespace: traps
  path: ""
  level: required
  result: allowed
  evidence: manifests
  reason: "RBAC: allowed by RoleBinding traps/own of Role traps/own"
  neededBy:
  - lock
  needs:
  - by: lock
    origin:
      file: probes/written.yaml
      line: 11
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: update
  group: coordination.k8s.io
  resource: leases
  subresource: ""
  name: lock
  namespace: traps-team
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - lock
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: get
  group: ""
  resource: namespaces
  subresource: ""
  name: traps-team
  namespace: traps-team
  path: ""
  level: required
  result: allowed
  evidence: manifests
  reason: "RBAC: allowed by RoleBinding traps-team/team of Role traps-team/team"
  neededBy:
  - rollout
  needs:
  - by: rollout
    origin:
      file: probes/written.yaml
      line: 16
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: list
  group: ""
  resource: nodes
  subresource: ""
  name: ""
  namespace: ""
  path: ""
  level: required
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
  needs:
  - by: informer
    origin:
      file: probes/written.yaml
      line: 5
  effect: hangs
  cause:
    code: namespaced-grant
    message: "Role traps/own has the rule, but cannot grant anything cluster-scoped."
    repair: "Grant it in a ClusterRole with a ClusterRoleBinding."
    object: "Role traps/own"
    rule: 2
    origin:
      file: cluster.yaml
      line: 14
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: watch
  group: ""
  resource: nodes
  subresource: ""
  name: ""
  namespace: ""
  path: ""
  level: required
  result: forbidden
  evidence: manifests
  neededBy:
  - informer
  needs:
  - by: informer
    origin:
      file: probes/written.yaml
      line: 5
  effect: degrades
  cause:
    code: namespaced-grant
    message: "Role traps/own has the rule, but cannot grant anything cluster-scoped."
    repair: "Grant it in a ClusterRole with a ClusterRoleBinding."
    object: "Role traps/own"
    rule: 2
    origin:
      file: cluster.yaml
      line: 14
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: get
  group: ""
  resource: pods
  subresource: log
  name: ""
  namespace: ""
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - rollout
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: get
  group: ""
  resource: pods
  subresource: log
  name: ""
  namespace: traps
  path: ""
  level: context
  result: forbidden
  evidence: manifests
  neededBy:
  - rollout
- subject: "system:serviceaccount:traps:operator"
  workload: ""
  verb: get
  group: ""
  resource: pods
  subresource: log
  name: ""
  namespace: traps-team
  path: ""
  level: required
  result: forbidden
  evidence: manifests
  neededBy:
  - rollout
  needs:
  - by: rollout
    origin:
      file: probes/written.yaml
      line: 15
  cause:
    code: missing-subresource
    message: "Role traps-team/team has pods/*, which is not a wildcard and does not match pods/log."
    repair: "Add a rule for pods/log."
    object: "Role traps-team/team"
    rule: 3
    origin:
      file: cluster.yaml
      line: 33
