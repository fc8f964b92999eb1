apiVersion: rbac-probe/v1
kind: Probe
name: rbac-probe
description: This plugin, as a Job or hook that checks the account that it runs as
operator:
  images: [rbac-probe]
  auxiliary: true
  versions: ">=0.1.0, <0.2.0"
established:
  read: [0.1.0]

# Kubernetes grants its self reviews to everybody, and it does without the extras of docs/permissions.md.
# Listing those would have `fix` and `generate` grant them to the operator.
reconcilers:
  - name: ask
    effect: exits
    source: docs/permissions.md
    needs:
      - {resource: subjectaccessreviews.authorization.k8s.io, verbs: [create], when: {equals: {--method: sar}}}
