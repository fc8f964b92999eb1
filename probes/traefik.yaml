apiVersion: rbac-probe/v1
kind: Probe
name: traefik
description: Traefik Proxy and its Kubernetes providers
operator:
  images: [traefik]
  serviceAccount: traefik
  versions: ">=3.7.0, <3.8.0"
  repository: https://github.com/traefik/traefik
established:
  read: [v3.7.9]

# Traefik ignores case in flags. These are the spellings of its chart and its documentation.
settings:
  --configfile: {aliases: [--configFile]}
  --providers.kubernetescrd:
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
  # Any of these makes Traefik write an Ingress's status.
  --providers.kubernetesingress.ingressendpoint:
    aliases:
      - --providers.kubernetesingress.ingressendpoint.publishedservice
      - --providers.kubernetesingress.ingressendpoint.hostname
      - --providers.kubernetesingress.ingressendpoint.ip
      - --providers.kubernetesIngress.ingressEndpoint.publishedService
      - --providers.kubernetesIngress.ingressEndpoint.hostname
      - --providers.kubernetesIngress.ingressEndpoint.ip
      - TRAEFIK_PROVIDERS_KUBERNETESINGRESS_INGRESSENDPOINT_PUBLISHEDSERVICE
      - TRAEFIK_PROVIDERS_KUBERNETESINGRESS_INGRESSENDPOINT_HOSTNAME
      - TRAEFIK_PROVIDERS_KUBERNETESINGRESS_INGRESSENDPOINT_IP
    file: {path: $(--configfile), key: providers.kubernetesIngress.ingressEndpoint}
  --providers.kubernetesgateway:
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
  --providers.knative:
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
        - {set: --providers.kubernetesingress.ingressendpoint, not: {set: --providers.kubernetesingress.namespaces}}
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
    when: {any: [{enabled: --providers.kubernetescrd}, {set: --providers.kubernetescrd.namespaces}]}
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
          - serverstransporttcps.traefik.io
          - tlsoptions.traefik.io
          - tlsstores.traefik.io
          - traefikservices.traefik.io
        verbs: [list, watch]
      - {resource: [services, endpointslices.discovery.k8s.io, secrets, configmaps], verbs: [list, watch]}
      - resource: nodes
        verbs: [list, watch]
        when: {not: {enabled: --providers.kubernetescrd.disableClusterScopeResources}}
        reason: watched even with a namespace list, unless disableClusterScopeResources is set
  - name: ingress
    when:
      any:
        - enabled: --providers.kubernetesingress
        - set: --providers.kubernetesingress.namespaces
        - set: --providers.kubernetesingress.ingressendpoint
    namespaces: [$(--providers.kubernetesingress.namespaces)]
    effect: hangs
    source: pkg/provider/kubernetes/ingress/client.go
    needs:
      - {resource: [ingresses.networking.k8s.io, services, endpointslices.discovery.k8s.io, secrets], verbs: [list, watch]}
      - resource: [nodes, ingressclasses.networking.k8s.io]
        verbs: [list, watch]
        when: {not: {enabled: --providers.kubernetesingress.disableClusterScopeResources}}
        reason: watched even with a namespace list, unless disableClusterScopeResources is set
      - resource: ingresses.networking.k8s.io/status
        verbs: [update]
        when: {set: --providers.kubernetesingress.ingressendpoint}
        effect: degrades
  - name: gateway
    when: {any: [{enabled: --providers.kubernetesgateway}, {set: --providers.kubernetesgateway.namespaces}]}
    namespaces: [$(--providers.kubernetesgateway.namespaces)]
    effect: hangs
    source: pkg/provider/kubernetes/gateway/client.go
    needs:
      - resource: [namespaces, gatewayclasses.gateway.networking.k8s.io]
        verbs: [list, watch]
        scope: cluster
        reason: watched even with a namespace list
      - {resource: [services, endpointslices.discovery.k8s.io, secrets, configmaps], verbs: [list, watch]}
      - resource:
          - gateways.gateway.networking.k8s.io
          - httproutes.gateway.networking.k8s.io
          - grpcroutes.gateway.networking.k8s.io
          - tlsroutes.gateway.networking.k8s.io
          - referencegrants.gateway.networking.k8s.io
          - backendtlspolicies.gateway.networking.k8s.io
        verbs: [list, watch]
      - {resource: gatewayclasses.gateway.networking.k8s.io/status, verbs: [update], scope: cluster, effect: degrades}
      - resource:
          - gateways.gateway.networking.k8s.io/status
          - httproutes.gateway.networking.k8s.io/status
          - grpcroutes.gateway.networking.k8s.io/status
          - tlsroutes.gateway.networking.k8s.io/status
          - backendtlspolicies.gateway.networking.k8s.io/status
        verbs: [update]
        effect: degrades
      - resource: tcproutes.gateway.networking.k8s.io
        verbs: [list, watch]
        when: {enabled: --providers.kubernetesgateway.experimentalchannel}
      - resource: tcproutes.gateway.networking.k8s.io/status
        verbs: [update]
        when: {enabled: --providers.kubernetesgateway.experimentalchannel}
        effect: degrades
  - name: ingress-nginx
    when:
      any:
        - enabled: --providers.kubernetesingressnginx
        - set: --providers.kubernetesingressnginx.watchnamespace
        - set: --providers.kubernetesingressnginx.watchnamespaceselector
    namespaces: [$(--providers.kubernetesingressnginx.watchnamespace)]
    effect: hangs
    source: pkg/provider/kubernetes/ingress-nginx/client.go
    needs:
      - resource: [ingresses.networking.k8s.io, services, endpointslices.discovery.k8s.io, secrets, configmaps]
        verbs: [list, watch]
      - {resource: namespaces, verbs: [list], when: {set: --providers.kubernetesingressnginx.watchnamespaceselector}}
      - {resource: ingresses.networking.k8s.io/status, verbs: [update], effect: degrades}
      - {resource: ingressclasses.networking.k8s.io, verbs: [list, watch], optional: true, effect: degrades}
  - name: knative
    when: {any: [{enabled: --providers.knative}, {set: --providers.knative.namespaces}]}
    namespaces: [$(--providers.knative.namespaces)]
    effect: hangs
    source: pkg/provider/kubernetes/knative/client.go
    needs:
      - {resource: [ingresses.networking.internal.knative.dev, services, secrets], verbs: [list, watch]}
      - {resource: ingresses.networking.internal.knative.dev/status, verbs: [update], effect: degrades}
  - name: telemetry
    when: {feature: telemetry}
    needs:
      - {resource: pods, verbs: [get], scope: own, effect: degrades, source: pkg/types/k8sdetector.go}
