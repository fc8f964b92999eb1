apiVersion: rbac-probe/v1
kind: Probe
name: cert-manager-startupapicheck
description: cert-manager's post-install Job, which waits until its API answers
operator:
  # Before 1.14 the Job ran `check api` of the command-line tool.
  images: [jetstack/cert-manager-startupapicheck, cert-manager-startupapicheck, jetstack/cert-manager-ctl]
  command: check
  serviceAccount: cert-manager-startupapicheck
  auxiliary: true
  versions: ">=1.12.0, <1.22.0"
  repository: https://github.com/cert-manager/cert-manager
established:
  read: [v1.12.0, v1.16.0, v1.21.1]

settings:
  --namespace: {aliases: [-n]}
watch:
  - {from: --namespace, separator: "", unset: own, empty: own}

reconcilers:
  - name: check api
    effect: exits
    reason: a dry run, which is authorized as a real write is
    source: pkg/util/cmapichecker/cmapichecker.go
    needs:
      - {resource: certificates.cert-manager.io, verbs: [create], when: {version: "<1.16.0"}}
      - {resource: certificaterequests.cert-manager.io, verbs: [create], when: {version: ">=1.16.0"}}
