apiVersion: rbac-probe/v1
kind: Probe
name: rbac-probe
description: This plugin, as a Job or hook that checks the account that it runs as
operator:
  images: [rbac-probe]
  sidecar: true
  versions: ">=0.1.0, <0.2.0"
established:
  read: [0.1.0]

# It does without the extras of docs/permissions.md. Listing them would have `fix` grant them to the operator.
reconcilers:
  - name: ask
    effect: exits
    source: docs/permissions.md
    needs:
      - resource: selfsubjectaccessreviews.authorization.k8s.io
        verbs: [create]
        when: {not: {equals: {--method: sar}}}
        reason: Kubernetes grants this to every authenticated user
      - {resource: subjectaccessreviews.authorization.k8s.io, verbs: [create], when: {equals: {--method: sar}}}
