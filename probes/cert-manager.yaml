apiVersion: rbac-probe/v1
kind: Probe
name: cert-manager
description: cert-manager's controller, which issues and renews certificates
operator:
  images:
    - jetstack/cert-manager-controller
    - cert-manager-controller
    - bitnami/cert-manager
    - bitnamilegacy/cert-manager
    - bitnamisecure/cert-manager
  module: github.com/cert-manager/cert-manager/controller-binary
  serviceAccount: cert-manager
  versions: ">=1.12.0, <1.22.0"
  repository: https://github.com/cert-manager/cert-manager
established:
  read: [v1.12.0, v1.14.7, v1.15.0, v1.20.0, v1.21.1]
  recorded: [v1.21.1]

settings:
  --namespace: {file: {path: $(--config), key: namespace}}
  --controllers: {repeatable: true, file: {path: $(--config), key: controllers}}
  --feature-gates: {repeatable: true}
  --leader-elect: {default: "true", file: {path: $(--config), key: leaderElectionConfig.enabled}}
  --leader-election-namespace: {default: kube-system, file: {path: $(--config), key: leaderElectionConfig.namespace}}
  --enable-gateway-api: {file: {path: $(--config), key: gatewayAPI.enabled}}
  --enable-gateway-api-listenerset: {file: {path: $(--config), key: gatewayAPI.enableListenerSet}}
  --metrics-dynamic-serving-ca-secret-name: {file: {path: $(--config), key: metricsTLSConfig.dynamic.secretName}}
  --metrics-dynamic-serving-ca-secret-namespace:
    file: {path: $(--config), key: metricsTLSConfig.dynamic.secretNamespace}
  # These exist only as keys of the configuration file.
  enableGatewayAPI: {file: {path: $(--config), key: enableGatewayAPI}}
  enableGatewayAPIListenerSet: {file: {path: $(--config), key: enableGatewayAPIListenerSet}}
  ExperimentalGatewayAPISupport: {file: {path: $(--config), key: featureGates.ExperimentalGatewayAPISupport}}
  ServerSideApply: {file: {path: $(--config), key: featureGates.ServerSideApply}}
  ExperimentalCertificateSigningRequestControllers:
    file: {path: $(--config), key: featureGates.ExperimentalCertificateSigningRequestControllers}
watch:
  - {from: --namespace, separator: ""}
features:
  service-account-auth: An issuer signs in to Vault or Route 53 with a serviceAccountRef

informers:
  - resource:
      - certificates.cert-manager.io
      - certificaterequests.cert-manager.io
      - issuers.cert-manager.io
      - orders.acme.cert-manager.io
      - challenges.acme.cert-manager.io
      - secrets
      - ingresses.networking.k8s.io
  - resource: [pods, services]
    when: {not: {contains: {--controllers: -challenges}}}
    reason: watched for HTTP-01 solvers, whether or not an issuer uses one
    source: pkg/controller/acmechallenges/controller.go
  - {resource: clusterissuers.cert-manager.io, when: {watching: all}}
  - resource: [gateways.gateway.networking.k8s.io, httproutes.gateway.networking.k8s.io]
    when: &gateway
      any:
        - enabled: --enable-gateway-api
        - enabled: enableGatewayAPI
        - version: "<1.15.0"
          any: [{contains: {--feature-gates: ExperimentalGatewayAPISupport=true}}, {enabled: ExperimentalGatewayAPISupport}]
  - resource: listenersets.gateway.networking.k8s.io
    when: &listener-sets {any: [{enabled: --enable-gateway-api-listenerset}, {enabled: enableGatewayAPIListenerSet}]}

reconcilers:
  - name: startup
    needs:
      - path: /livez/ping
        verbs: [head]
        when: {version: ">=1.21.0"}
        optional: true
        reason: only looks for a flow control header, which a refusal carries too
        source: pkg/controller/context.go
  - name: leader
    when: {enabled: --leader-elect}
    needs:
      - leaderElection: {lock: lease, name: cert-manager-controller}
        namespaces: [$(--leader-election-namespace)]
        source: cmd/controller/app/controller.go
  - name: Issuer
    effect: degrades
    needs:
      - {resource: issuers.cert-manager.io/status, verbs: [update]}
      - {resource: secrets, verbs: [get, create]}
      - {resource: serviceaccounts/token, verbs: [create], when: {feature: service-account-auth}}
      - events: core
  - name: ClusterIssuer
    when: {watching: all, not: {contains: {--controllers: -clusterissuers}}}
    effect: degrades
    needs:
      - {resource: clusterissuers.cert-manager.io/status, verbs: [update]}
      - {events: core, about: clusterissuers.cert-manager.io}
  - name: Certificate
    effect: degrades
    needs:
      - {resource: certificates.cert-manager.io, verbs: [get], when: {version: ">=1.21.0"}}
      - {resource: [certificates.cert-manager.io/status, certificaterequests.cert-manager.io/status], verbs: [update]}
      - {resource: certificaterequests.cert-manager.io, verbs: [create, update, delete]}
      - {resource: secrets, verbs: [get, create, patch, delete]}
      - owner: certificates.cert-manager.io
  - name: approver
    when: {not: {contains: {--controllers: -certificaterequests-approver}}}
    effect: degrades
    needs:
      - resource: signers.cert-manager.io
        verbs: [approve]
        names: [issuers.cert-manager.io/*]
        scope: cluster
        reason: cert-manager's webhook asks for this before it accepts an approval
        source: internal/webhook/admission/certificaterequest/approval/certificaterequest_approval.go
      - resource: signers.cert-manager.io
        verbs: [approve]
        names: [clusterissuers.cert-manager.io/*]
        scope: cluster
        when: {watching: all}
  - name: ingress-shim
    when: {not: {contains: {--controllers: -ingress-shim}}}
    effect: degrades
    needs:
      - {resource: certificates.cert-manager.io, verbs: [create, update, delete]}
      - owner: ingresses.networking.k8s.io
  - name: acme
    effect: degrades
    needs:
      - {resource: orders.acme.cert-manager.io, verbs: [create, delete]}
      - {resource: challenges.acme.cert-manager.io, verbs: [create, delete]}
      - {resource: challenges.acme.cert-manager.io, verbs: [update], when: {version: "<1.20.0"}}
      - {resource: challenges.acme.cert-manager.io, verbs: [patch], when: {version: ">=1.20.0"}}
      - {resource: [orders.acme.cert-manager.io/status, challenges.acme.cert-manager.io/status], verbs: [update]}
      - owner: [certificaterequests.cert-manager.io, orders.acme.cert-manager.io]
  - name: http01
    when: {not: {contains: {--controllers: -challenges}}}
    effect: degrades
    source: pkg/issuer/acme/http
    needs:
      - {resource: [pods, services], verbs: [create, delete]}
      - {resource: ingresses.networking.k8s.io, verbs: [get, create, update, delete]}
      - owner: challenges.acme.cert-manager.io
  - name: gateway
    when: *gateway
    effect: degrades
    needs:
      - {resource: certificates.cert-manager.io, verbs: [create, update, delete]}
      - {resource: httproutes.gateway.networking.k8s.io, verbs: [get, create, update, delete]}
      - owner: gateways.gateway.networking.k8s.io
      - {owner: listenersets.gateway.networking.k8s.io, when: *listener-sets}
  - name: apply
    when: {any: [{contains: {--feature-gates: ServerSideApply=true}}, {enabled: ServerSideApply}]}
    effect: degrades
    needs:
      - resource:
          - certificates.cert-manager.io
          - certificates.cert-manager.io/status
          - certificaterequests.cert-manager.io
          - certificaterequests.cert-manager.io/status
          - issuers.cert-manager.io/status
          - orders.acme.cert-manager.io/status
          - challenges.acme.cert-manager.io
          - challenges.acme.cert-manager.io/status
        verbs: [patch]
      - {resource: clusterissuers.cert-manager.io/status, verbs: [patch], when: {watching: all}}
  - name: csr
    when:
      watching: all
      any:
        - contains: {--feature-gates: ExperimentalCertificateSigningRequestControllers=true}
        - enabled: ExperimentalCertificateSigningRequestControllers
    effect: degrades
    source: pkg/controller/certificatesigningrequests
    needs:
      - {resource: certificatesigningrequests.certificates.k8s.io, verbs: [list, watch], effect: hangs}
      - resource: [certificatesigningrequests.certificates.k8s.io, certificatesigningrequests.certificates.k8s.io/status]
        verbs: [update]
      - resource: signers.certificates.k8s.io
        verbs: [sign]
        names: [issuers.cert-manager.io/*, clusterissuers.cert-manager.io/*]
        scope: cluster
      - {resource: subjectaccessreviews.authorization.k8s.io, verbs: [create]}
  - name: metrics-ca
    when: {set: --metrics-dynamic-serving-ca-secret-name}
    namespaces: [$(--metrics-dynamic-serving-ca-secret-namespace)]
    needs:
      - {resource: secrets, verbs: [list, watch, update], names: [$(--metrics-dynamic-serving-ca-secret-name)]}
      - {resource: secrets, verbs: [create]}
