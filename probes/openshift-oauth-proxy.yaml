apiVersion: rbac-probe/v1
kind: Probe
name: openshift-oauth-proxy
description: A sidecar that guards an endpoint with OpenShift's login
operator:
  images: [openshift/oauth-proxy, origin-oauth-proxy, ose-oauth-proxy, ose-oauth-proxy-rhel9]
  sidecar: true
  versions: ">=4.6.0, <4.24.0"
  repository: https://github.com/openshift/oauth-proxy
established:
  read: [release-4.6, release-4.9, release-4.23]

settings:
  --openshift-delegate-urls: {aliases: [-openshift-delegate-urls]}
  --config: {aliases: [-config]}

# The reviews of --openshift-sar are sent with the user's token, not the account's.
reconcilers:
  - name: login
    source: &provider providers/openshift/provider.go
    needs:
      - resource: configmaps
        verbs: [list, watch]
        names: [oauth-serving-cert]
        namespaces: [openshift-config-managed]
        when: {version: ">=4.9.0"}
        optional: true
        effect: degrades
        reason: adds the OAuth server's certificate to those that it trusts
  - name: delegation
    source: *provider
    needs:
      - {metricsAuth: true, optional: false, when: {set: --openshift-delegate-urls}, reason: reviews each bearer token}
      - metricsAuth: true
        when: {set: --config, not: {set: --openshift-delegate-urls}}
        reason: its configuration file may turn on delegation
