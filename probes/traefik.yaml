apiVersion: rbac-probe/v1
kind: Probe
name: traefik
description: Traefik Proxy and its Kubernetes providers
operator:
  images: [traefik]
  module: github.com/traefik/traefik
  serviceAccount: traefik
  versions: ">=2.9.0, <3.8.0"
  repository: https://github.com/traefik/traefik
established:
  read: [v2.9.1, v2.11.24, v3.0.4, v3.1.1, v3.2.0, v3.5.6, v3.6.24, v3.7.9]

exclusiveSettings: true
# Traefik ignores case in flags. These are the spellings of its chart and its documentation.
settings:
  --configfile:
    aliases: [--configFile]
    mounted:
      - /etc/traefik/traefik.toml
      - /etc/traefik/traefik.yaml
      - /etc/traefik/traefik.yml
      - /traefik.toml
      - /traefik.yaml
      - /traefik.yml
  --experimental.kubernetesgateway:
    aliases: [--experimental.kubernetesGateway, TRAEFIK_EXPERIMENTAL_KUBERNETESGATEWAY]
    file: {path: $(--configfile), key: experimental.kubernetesGateway}
  --providers.kubernetescrd:
    section: true
    aliases: [--providers.kubernetesCRD, TRAEFIK_PROVIDERS_KUBERNETESCRD]
    file: {path: $(--configfile), key: providers.kubernetesCRD}
  --providers.kubernetescrd.namespaces:
    repeatable: true
    aliases: [--providers.kubernetesCRD.namespaces, TRAEFIK_PROVIDERS_KUBERNETESCRD_NAMESPACES]
    file: {path: $(--configfile), key: providers.kubernetesCRD.namespaces}
  --providers.kubernetescrd.disableClusterScopeResources:
    aliases:
      - --providers.kubernetescrd.disableclusterscoperesources
      - --providers.kubernetesCRD.disableClusterScopeResources
      - TRAEFIK_PROVIDERS_KUBERNETESCRD_DISABLECLUSTERSCOPERESOURCES
    file: {path: $(--configfile), key: providers.kubernetesCRD.disableClusterScopeResources}
  --providers.kubernetesingress:
    section: true
    aliases: [--providers.kubernetesIngress, TRAEFIK_PROVIDERS_KUBERNETESINGRESS]
    file: {path: $(--configfile), key: providers.kubernetesIngress}
  --providers.kubernetesingress.namespaces:
    repeatable: true
    aliases: [--providers.kubernetesIngress.namespaces, TRAEFIK_PROVIDERS_KUBERNETESINGRESS_NAMESPACES]
    file: {path: $(--configfile), key: providers.kubernetesIngress.namespaces}
  --providers.kubernetesingress.disableClusterScopeResources:
    aliases:
      - --providers.kubernetesingress.disableclusterscoperesources
      - --providers.kubernetesIngress.disableClusterScopeResources
      - TRAEFIK_PROVIDERS_KUBERNETESINGRESS_DISABLECLUSTERSCOPERESOURCES
    file: {path: $(--configfile), key: providers.kubernetesIngress.disableClusterScopeResources}
  --providers.kubernetesingress.disableIngressClassLookup:
    aliases: [TRAEFIK_PROVIDERS_KUBERNETESINGRESS_DISABLEINGRESSCLASSLOOKUP]
    file: {path: $(--configfile), key: providers.kubernetesIngress.disableIngressClassLookup}
  --providers.kubernetesingress.ingressendpoint:
    section: true
    aliases: [TRAEFIK_PROVIDERS_KUBERNETESINGRESS_INGRESSENDPOINT]
    file: {path: $(--configfile), key: providers.kubernetesIngress.ingressEndpoint}
  --providers.kubernetesgateway:
    section: true
    aliases: [--providers.kubernetesGateway, TRAEFIK_PROVIDERS_KUBERNETESGATEWAY]
    file: {path: $(--configfile), key: providers.kubernetesGateway}
  --providers.kubernetesgateway.namespaces:
    repeatable: true
    aliases: [--providers.kubernetesGateway.namespaces, TRAEFIK_PROVIDERS_KUBERNETESGATEWAY_NAMESPACES]
    file: {path: $(--configfile), key: providers.kubernetesGateway.namespaces}
  --providers.kubernetesgateway.experimentalchannel:
    aliases: [--providers.kubernetesGateway.experimentalChannel, TRAEFIK_PROVIDERS_KUBERNETESGATEWAY_EXPERIMENTALCHANNEL]
    file: {path: $(--configfile), key: providers.kubernetesGateway.experimentalChannel}
  --providers.kubernetesingressnginx:
    section: true
    aliases: [--providers.kubernetesIngressNGINX, TRAEFIK_PROVIDERS_KUBERNETESINGRESSNGINX]
    file: {path: $(--configfile), key: providers.kubernetesIngressNGINX}
  --providers.kubernetesingressnginx.watchnamespace:
    aliases: [--providers.kubernetesIngressNGINX.watchNamespace, TRAEFIK_PROVIDERS_KUBERNETESINGRESSNGINX_WATCHNAMESPACE]
    file: {path: $(--configfile), key: providers.kubernetesIngressNGINX.watchNamespace}
  --providers.kubernetesingressnginx.watchnamespaceselector:
    aliases:
      - --providers.kubernetesIngressNGINX.watchNamespaceSelector
      - TRAEFIK_PROVIDERS_KUBERNETESINGRESSNGINX_WATCHNAMESPACESELECTOR
    file: {path: $(--configfile), key: providers.kubernetesIngressNGINX.watchNamespaceSelector}
  --providers.kubernetesingressnginx.publishservice:
    aliases: [TRAEFIK_PROVIDERS_KUBERNETESINGRESSNGINX_PUBLISHSERVICE]
    file: {path: $(--configfile), key: providers.kubernetesIngressNGINX.publishService}
  --providers.kubernetesingressnginx.publishstatusaddress:
    aliases: [TRAEFIK_PROVIDERS_KUBERNETESINGRESSNGINX_PUBLISHSTATUSADDRESS]
    file: {path: $(--configfile), key: providers.kubernetesIngressNGINX.publishStatusAddress}
  --providers.knative:
    section: true
    aliases: [TRAEFIK_PROVIDERS_KNATIVE]
    file: {path: $(--configfile), key: providers.knative}
  --providers.knative.namespaces:
    repeatable: true
    aliases: [TRAEFIK_PROVIDERS_KNATIVE_NAMESPACES]
    file: {path: $(--configfile), key: providers.knative.namespaces}

# Each provider has its own list, which its needs name. One without a list watches everything.
watch:
  - is: all
    when:
      any:
        - {enabled: --providers.kubernetescrd, not: {set: --providers.kubernetescrd.namespaces}}
        - {enabled: --providers.kubernetesingress, not: {set: --providers.kubernetesingress.namespaces}}
        - {enabled: --providers.kubernetesgateway, not: {set: --providers.kubernetesgateway.namespaces}}
        - {enabled: --providers.knative, not: {set: --providers.knative.namespaces}}
        - enabled: --providers.kubernetesingressnginx
          not:
            any:
              - set: --providers.kubernetesingressnginx.watchnamespace
              - set: --providers.kubernetesingressnginx.watchnamespaceselector
  - when: {set: --providers.kubernetesingressnginx.watchnamespaceselector}
    selector: --providers.kubernetesingressnginx.watchnamespaceselector
  - {when: {set: --providers.kubernetescrd.namespaces}, from: --providers.kubernetescrd.namespaces}
  - {when: {set: --providers.kubernetesingress.namespaces}, from: --providers.kubernetesingress.namespaces}
  - {when: {set: --providers.kubernetesgateway.namespaces}, from: --providers.kubernetesgateway.namespaces}
  - {when: {set: --providers.knative.namespaces}, from: --providers.knative.namespaces}
  - {from: --providers.kubernetesingressnginx.watchnamespace, separator: ""}
features:
  telemetry: OpenTelemetry export is on, which tags its data with Traefik's own Pod

# The informers are listed by provider, so that the report names the one that never starts.
reconcilers:
  - name: crd
    when: {enabled: --providers.kubernetescrd}
    namespaces: [$(--providers.kubernetescrd.namespaces)]
    effect: hangs
    source: pkg/provider/kubernetes/crd/client.go
    needs:
      - resource:
          - ingressroutes.traefik.io
          - ingressroutetcps.traefik.io
          - ingressrouteudps.traefik.io
          - middlewares.traefik.io
          - middlewaretcps.traefik.io
          - serverstransports.traefik.io
          - tlsoptions.traefik.io
          - tlsstores.traefik.io
          - traefikservices.traefik.io
        verbs: [list, watch]
        when: {version: ">=2.10.0"}
      - resource:
          - ingressroutes.traefik.containo.us
          - ingressroutetcps.traefik.containo.us
          - ingressrouteudps.traefik.containo.us
          - middlewares.traefik.containo.us
          - middlewaretcps.traefik.containo.us
          - serverstransports.traefik.containo.us
          - tlsoptions.traefik.containo.us
          - tlsstores.traefik.containo.us
          - traefikservices.traefik.containo.us
        verbs: [list, watch]
        when: {version: "<3.0.0"}
      - {resource: serverstransporttcps.traefik.io, verbs: [list, watch], when: {version: ">=3.0.0"}}
      - {resource: [services, secrets], verbs: [list, watch]}
      - &endpoints {resource: endpoints, verbs: [list, watch], when: {version: "<3.1.0"}}
      - &slices {resource: endpointslices.discovery.k8s.io, verbs: [list, watch], when: {version: ">=3.1.0"}}
      - {resource: configmaps, verbs: [list, watch], when: {version: ">=3.4.0"}}
      - resource: nodes
        verbs: [list, watch]
        when: {version: ">=3.1.0", not: {enabled: --providers.kubernetescrd.disableClusterScopeResources}}
        reason: watched even with a namespace list, unless disableClusterScopeResources is set
  - name: ingress
    when: {enabled: --providers.kubernetesingress}
    namespaces: [$(--providers.kubernetesingress.namespaces)]
    effect: hangs
    source: pkg/provider/kubernetes/ingress/client.go
    needs:
      - {resource: [ingresses.networking.k8s.io, services, secrets], verbs: [list, watch]}
      - *endpoints
      - *slices
      - resource: nodes
        verbs: [list, watch]
        when: {version: ">=3.1.0", not: {enabled: --providers.kubernetesingress.disableClusterScopeResources}}
        reason: watched even with a namespace list, unless disableClusterScopeResources is set
      - resource: ingressclasses.networking.k8s.io
        verbs: [list, watch]
        when:
          not:
            any:
              - enabled: --providers.kubernetesingress.disableClusterScopeResources
              - {version: "<3.1.2", enabled: --providers.kubernetesingress.disableIngressClassLookup}
        reason: watched even with a namespace list
      - resource: ingresses.networking.k8s.io/status
        verbs: [update]
        when: {set: --providers.kubernetesingress.ingressendpoint}
        effect: degrades
  - name: gateway
    when: {enabled: --providers.kubernetesgateway, any: [{version: ">=3.1.0"}, {enabled: --experimental.kubernetesgateway}]}
    namespaces: [$(--providers.kubernetesgateway.namespaces)]
    effect: hangs
    source: pkg/provider/kubernetes/gateway/client.go
    needs:
      - resource: [namespaces, gatewayclasses.gateway.networking.k8s.io]
        verbs: [list, watch]
        scope: cluster
        reason: watched even with a namespace list
      - resource: [services, secrets, gateways.gateway.networking.k8s.io, httproutes.gateway.networking.k8s.io]
        verbs: [list, watch]
      - *endpoints
      - *slices
      - {resource: referencegrants.gateway.networking.k8s.io, verbs: [list, watch], when: {version: ">=3.0.0"}}
      - {resource: grpcroutes.gateway.networking.k8s.io, verbs: [list, watch], when: {version: ">=3.2.0"}}
      - resource: tcproutes.gateway.networking.k8s.io
        verbs: [list, watch]
        when: {any: [{version: "<3.0.0"}, &experimental {enabled: --providers.kubernetesgateway.experimentalchannel}]}
      - resource: tlsroutes.gateway.networking.k8s.io
        verbs: [list, watch]
        when: {any: [{version: "<3.0.0"}, {version: ">=3.7.0"}, *experimental]}
      - resource: [backendtlspolicies.gateway.networking.k8s.io, configmaps]
        verbs: [list, watch]
        when: &policies {version: ">=3.2.0", any: [{version: ">=3.6.0"}, *experimental]}
      - {resource: gatewayclasses.gateway.networking.k8s.io/status, verbs: [update], scope: cluster, effect: degrades}
      - {resource: gateways.gateway.networking.k8s.io/status, verbs: [update], effect: degrades}
      - {resource: httproutes.gateway.networking.k8s.io/status, verbs: [update], when: {version: ">=3.1.0"}, effect: degrades}
      - {resource: grpcroutes.gateway.networking.k8s.io/status, verbs: [update], when: {version: ">=3.2.0"}, effect: degrades}
      - {resource: backendtlspolicies.gateway.networking.k8s.io/status, verbs: [update], when: *policies, effect: degrades}
      - resource: tcproutes.gateway.networking.k8s.io/status
        verbs: [update]
        when: {version: ">=3.1.0", all: [*experimental]}
        effect: degrades
      - resource: tlsroutes.gateway.networking.k8s.io/status
        verbs: [update]
        when: {version: ">=3.1.0", any: [{version: ">=3.7.0"}, *experimental]}
        effect: degrades
  - name: ingress-nginx
    when: {enabled: --providers.kubernetesingressnginx}
    namespaces: [$(--providers.kubernetesingressnginx.watchnamespace)]
    effect: hangs
    source: pkg/provider/kubernetes/ingress-nginx/client.go
    needs:
      - {resource: [ingresses.networking.k8s.io, services, endpointslices.discovery.k8s.io, secrets], verbs: [list, watch]}
      - {resource: configmaps, verbs: [list, watch], when: {version: ">=3.7.0"}}
      - {resource: namespaces, verbs: [list], when: {set: --providers.kubernetesingressnginx.watchnamespaceselector}}
      - resource: ingresses.networking.k8s.io/status
        verbs: [update]
        when:
          any:
            - set: --providers.kubernetesingressnginx.publishservice
            - set: --providers.kubernetesingressnginx.publishstatusaddress
        effect: degrades
      - {resource: ingressclasses.networking.k8s.io, verbs: [list, watch], optional: true, effect: degrades}
  - name: knative
    when: {enabled: --providers.knative}
    namespaces: [$(--providers.knative.namespaces)]
    effect: hangs
    source: pkg/provider/kubernetes/knative/client.go
    needs:
      - {resource: [ingresses.networking.internal.knative.dev, services, secrets], verbs: [list, watch]}
      - {resource: ingresses.networking.internal.knative.dev/status, verbs: [update], effect: degrades}
  - name: telemetry
    when: {feature: telemetry, version: ">=3.5.0"}
    needs:
      - {resource: pods, verbs: [get], scope: own, effect: degrades, source: pkg/types/k8sdetector.go}
