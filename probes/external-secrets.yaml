apiVersion: rbac-probe/v1
kind: Probe
name: external-secrets
description: External Secrets Operator's controller, which syncs Secrets with outside stores
operator:
  images: [external-secrets/external-secrets, external-secrets]
  module: github.com/external-secrets/external-secrets
  notCommands: [webhook, certcontroller]
  serviceAccount: external-secrets
  versions: ">=0.9.0, <2.10.0"
  repository: https://github.com/external-secrets/external-secrets
established:
  read: [v0.9.0, v0.9.5, v0.11.0, v0.14.0, v0.15.0, v0.20.0, v2.9.0]
  recorded: [v2.9.0]

settings:
  --leader-election-id: {default: external-secrets-controller}
  --enable-generator-state: {default: "true"}
  --enable-secret-store-reconciler: {default: "true"}
  --enable-push-secret-reconciler: {default: "true"}
  --enable-cluster-store-reconciler: {default: "true"}
  --enable-cluster-external-secret-reconciler: {default: "true"}
  --enable-cluster-push-secret-reconciler: {default: "true"}
watch:
  - {from: --namespace, separator: ""}
features:
  service-account-auth: A store or generator signs in with a serviceAccountRef
  generators: An ExternalSecret or PushSecret refers to a namespaced generator
  cluster-generators: An ExternalSecret or PushSecret refers to a ClusterGenerator

informers:
  - {resource: [externalsecrets.external-secrets.io, secretstores.external-secrets.io], effect: exits}
  - {resource: generatorstates.generators.external-secrets.io, when: {version: ">=0.14.0"}, effect: exits}
  - resource: secrets
    effect: exits
    reason: watches their metadata, even with caching off
    source: pkg/controllers/externalsecret/externalsecret_controller.go
  - resource: pushsecrets.external-secrets.io
    when:
      any:
        - enabled: --enable-push-secret-reconciler
        - &cluster-push {enabled: --enable-cluster-push-secret-reconciler, version: ">=0.15.0"}
    effect: exits
  - resource: clustersecretstores.external-secrets.io
    scope: cluster
    when: {enabled: --enable-cluster-store-reconciler}
    effect: exits
    reason: --namespace does not turn off --enable-cluster-store-reconciler
  - resource: [clusterexternalsecrets.external-secrets.io, namespaces]
    scope: cluster
    when: {enabled: --enable-cluster-external-secret-reconciler}
    effect: exits
    reason: --namespace does not turn off --enable-cluster-external-secret-reconciler
  - resource: [clusterpushsecrets.external-secrets.io, namespaces]
    scope: cluster
    when: *cluster-push
    effect: exits
    reason: --namespace does not turn off --enable-cluster-push-secret-reconciler
  - resource: namespaces
    lazy: true
    when: {enabled: --enable-cluster-store-reconciler}
    reason: tests a ClusterSecretStore's conditions
    source: pkg/controllers/secretstore/client_manager.go
  - {resource: configmaps, lazy: true, when: {enabled: --enable-configmaps-caching}}
  - {resource: serviceaccounts, lazy: true, when: {feature: service-account-auth}}
  - resource: clustergenerators.generators.external-secrets.io
    scope: cluster
    lazy: true
    when: {feature: cluster-generators, version: ">=0.11.0"}
  # Before 0.11 a generator was read uncached, which needs only get.
  - resource:
      - acraccesstokens.generators.external-secrets.io
      - ecrauthorizationtokens.generators.external-secrets.io
      - fakes.generators.external-secrets.io
      - gcraccesstokens.generators.external-secrets.io
      - githubaccesstokens.generators.external-secrets.io
      - passwords.generators.external-secrets.io
      - stssessiontokens.generators.external-secrets.io
      - uuids.generators.external-secrets.io
      - vaultdynamicsecrets.generators.external-secrets.io
      - webhooks.generators.external-secrets.io
    lazy: true
    when: {feature: generators, version: ">=0.11.0"}
    source: runtime/esutils/resolvers/generator.go
  - resource: quayaccesstokens.generators.external-secrets.io
    lazy: true
    when: {feature: generators, version: ">=0.13.0"}
  - resource: grafanas.generators.external-secrets.io
    lazy: true
    when: {feature: generators, version: ">=0.14.0"}
  - resource: mfas.generators.external-secrets.io
    lazy: true
    when: {feature: generators, version: ">=0.18.0"}
  - resource: sshkeys.generators.external-secrets.io
    lazy: true
    when: {feature: generators, version: ">=0.19.0"}
  - resource: cloudsmithaccesstokens.generators.external-secrets.io
    lazy: true
    when: {feature: generators, version: ">=0.20.0"}
  - resource: beyondtrustworkloadcredentialsdynamicsecrets.generators.external-secrets.io
    lazy: true
    when: {feature: generators, version: ">=2.7.0"}
  - resource: gitlabdeploytokens.generators.external-secrets.io
    lazy: true
    when: {feature: generators, version: ">=2.8.0"}

reconcilers:
  - name: leader
    when: {enabled: --enable-leader-election}
    needs:
      - leaderElection: {lock: lease, name: $(--leader-election-id)}
  - name: ExternalSecret
    effect: degrades
    needs:
      - {resource: externalsecrets.external-secrets.io, verbs: [update], when: {version: ">=0.20.0, <1.1.1"}}
      - {resource: externalsecrets.external-secrets.io, verbs: [patch], when: {version: ">=1.1.1"}}
      - {resource: externalsecrets.external-secrets.io/status, verbs: [patch], when: {version: "<0.11.0"}}
      - {resource: externalsecrets.external-secrets.io/status, verbs: [update], when: {version: ">=0.11.0"}}
      - {resource: "*.generators.external-secrets.io", verbs: [get], when: {feature: generators, version: "<0.11.0"}}
      - {resource: secrets, verbs: [get, create, update, patch, delete]}
      - resource: configmaps
        verbs: [get]
        when: {not: {enabled: --enable-configmaps-caching}}
        reason: templates and CA bundles
      - {resource: serviceaccounts/token, verbs: [create], when: {feature: service-account-auth}}
      - resource: generatorstates.generators.external-secrets.io
        verbs: [create, update, delete]
        when: {version: ">=0.14.0", enabled: --enable-generator-state, any: [{feature: generators}, {feature: cluster-generators}]}
        reason: keeps what a generator must later revoke
        source: runtime/statemanager/statemanager.go
      - {owner: externalsecrets.external-secrets.io, adopts: [secrets]}
      - events: core
  - name: SecretStore
    when: {enabled: --enable-secret-store-reconciler}
    effect: degrades
    needs:
      - {resource: secretstores.external-secrets.io, verbs: [update], when: {version: ">=0.20.0"}}
      - {resource: secretstores.external-secrets.io/status, verbs: [patch]}
  - name: PushSecret
    when: {enabled: --enable-push-secret-reconciler}
    effect: degrades
    needs:
      - {resource: pushsecrets.external-secrets.io, verbs: [update]}
      - {resource: pushsecrets.external-secrets.io/status, verbs: [patch]}
      - resource: generatorstates.generators.external-secrets.io
        verbs: [create, update, delete]
        when: {version: ">=0.14.0", any: [{feature: generators}, {feature: cluster-generators}]}
        reason: a PushSecret keeps generator state even with --enable-generator-state off
        source: pkg/controllers/pushsecret/pushsecret_controller.go
  - name: cluster-store
    when: {enabled: --enable-cluster-store-reconciler}
    effect: degrades
    needs:
      - {resource: clustersecretstores.external-secrets.io, verbs: [update], scope: cluster, when: {version: ">=0.20.0"}}
      - {resource: clustersecretstores.external-secrets.io/status, verbs: [patch], scope: cluster}
      - {events: core, namespaces: [default], reason: events about a cluster-scoped kind go there}
  - name: cluster-secret
    when: {enabled: --enable-cluster-external-secret-reconciler}
    effect: degrades
    source: pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go
    needs:
      - {resource: clusterexternalsecrets.external-secrets.io, verbs: [update], scope: cluster, when: {version: ">=0.20.0, <1.1.1"}}
      - {resource: clusterexternalsecrets.external-secrets.io, verbs: [patch], scope: cluster, when: {version: ">=1.1.1"}}
      - {resource: clusterexternalsecrets.external-secrets.io/status, verbs: [patch], scope: cluster}
      - {resource: externalsecrets.external-secrets.io, verbs: [create, update, delete]}
      - {resource: namespaces, verbs: [update], when: {version: ">=0.20.0"}, reason: puts a finalizer on each namespace it fills}
      - {owner: clusterexternalsecrets.external-secrets.io, scope: cluster}
  - name: cluster-push
    when: *cluster-push
    effect: degrades
    needs:
      - {resource: clusterpushsecrets.external-secrets.io/status, verbs: [patch], scope: cluster}
      - {resource: pushsecrets.external-secrets.io, verbs: [create, update, delete]}
      - {owner: clusterpushsecrets.external-secrets.io, scope: cluster}
  - name: metrics
    when: {enabled: --metrics-auth}
    needs:
      - metricsAuth: true
