apiVersion: rbac-probe/v1
kind: Probe
name: external-secrets
description: External Secrets Operator's controller, which syncs Secrets with outside stores
operator:
  images: [external-secrets/external-secrets]
  notCommands: [webhook, certcontroller]
  serviceAccount: external-secrets
  versions: ">=2.9.0, <2.10.0"
  repository: https://github.com/external-secrets/external-secrets
established:
  read: [v2.9.0]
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
  - resource:
      - externalsecrets.external-secrets.io
      - secretstores.external-secrets.io
      - generatorstates.generators.external-secrets.io
    effect: exits
  - resource: secrets
    effect: exits
    reason: watches their metadata, even with caching off
    source: pkg/controllers/externalsecret/externalsecret_controller.go
  - resource: pushsecrets.external-secrets.io
    when: {any: [{enabled: --enable-push-secret-reconciler}, {enabled: --enable-cluster-push-secret-reconciler}]}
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
    when: {enabled: --enable-cluster-push-secret-reconciler}
    effect: exits
    reason: --namespace does not turn off --enable-cluster-push-secret-reconciler
  - resource: namespaces
    lazy: true
    when: {enabled: --enable-cluster-store-reconciler}
    reason: tests a ClusterSecretStore's conditions
    source: pkg/controllers/secretstore/client_manager.go
  - {resource: configmaps, lazy: true, when: {enabled: --enable-configmaps-caching}}
  - {resource: serviceaccounts, lazy: true, when: {feature: service-account-auth}}
  - {resource: clustergenerators.generators.external-secrets.io, scope: cluster, lazy: true, when: {feature: cluster-generators}}
  - resource:
      - acraccesstokens.generators.external-secrets.io
      - beyondtrustworkloadcredentialsdynamicsecrets.generators.external-secrets.io
      - cloudsmithaccesstokens.generators.external-secrets.io
      - ecrauthorizationtokens.generators.external-secrets.io
      - fakes.generators.external-secrets.io
      - gcraccesstokens.generators.external-secrets.io
      - githubaccesstokens.generators.external-secrets.io
      - gitlabdeploytokens.generators.external-secrets.io
      - grafanas.generators.external-secrets.io
      - mfas.generators.external-secrets.io
      - passwords.generators.external-secrets.io
      - quayaccesstokens.generators.external-secrets.io
      - sshkeys.generators.external-secrets.io
      - stssessiontokens.generators.external-secrets.io
      - uuids.generators.external-secrets.io
      - vaultdynamicsecrets.generators.external-secrets.io
      - webhooks.generators.external-secrets.io
    lazy: true
    when: {feature: generators}
    source: runtime/esutils/resolvers/generator.go

reconcilers:
  - name: leader
    when: {enabled: --enable-leader-election}
    needs:
      - leaderElection: {lock: lease, name: $(--leader-election-id)}
  - name: ExternalSecret
    effect: degrades
    needs:
      - {resource: externalsecrets.external-secrets.io, verbs: [patch]}
      - {resource: externalsecrets.external-secrets.io/status, verbs: [update]}
      - {resource: secrets, verbs: [get, create, update, patch, delete]}
      - resource: configmaps
        verbs: [get]
        when: {not: {enabled: --enable-configmaps-caching}}
        reason: templates and CA bundles
      - {resource: serviceaccounts/token, verbs: [create], when: {feature: service-account-auth}}
      - resource: generatorstates.generators.external-secrets.io
        verbs: [create, update, delete]
        when: {enabled: --enable-generator-state, any: [{feature: generators}, {feature: cluster-generators}]}
        reason: keeps what a generator must later revoke
        source: runtime/statemanager/statemanager.go
      - {owner: externalsecrets.external-secrets.io, adopts: [secrets]}
      - events: core
  - name: SecretStore
    when: {enabled: --enable-secret-store-reconciler}
    effect: degrades
    needs:
      - {resource: secretstores.external-secrets.io, verbs: [update]}
      - {resource: secretstores.external-secrets.io/status, verbs: [patch]}
  - name: PushSecret
    when: {enabled: --enable-push-secret-reconciler}
    effect: degrades
    needs:
      - {resource: pushsecrets.external-secrets.io, verbs: [update]}
      - {resource: pushsecrets.external-secrets.io/status, verbs: [patch]}
      - resource: generatorstates.generators.external-secrets.io
        verbs: [create, update, delete]
        when: {any: [{feature: generators}, {feature: cluster-generators}]}
        reason: a PushSecret keeps generator state even with --enable-generator-state off
        source: pkg/controllers/pushsecret/pushsecret_controller.go
  - name: cluster-store
    when: {enabled: --enable-cluster-store-reconciler}
    effect: degrades
    needs:
      - {resource: clustersecretstores.external-secrets.io, verbs: [update], scope: cluster}
      - {resource: clustersecretstores.external-secrets.io/status, verbs: [patch], scope: cluster}
      - {events: core, namespaces: [default], reason: events about a cluster-scoped kind go there}
  - name: cluster-secret
    when: {enabled: --enable-cluster-external-secret-reconciler}
    effect: degrades
    source: pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go
    needs:
      - resource: [clusterexternalsecrets.external-secrets.io, clusterexternalsecrets.external-secrets.io/status]
        verbs: [patch]
        scope: cluster
      - {resource: externalsecrets.external-secrets.io, verbs: [create, update, delete]}
      - {resource: namespaces, verbs: [update], reason: puts a finalizer on each namespace it fills}
      - {owner: clusterexternalsecrets.external-secrets.io, scope: cluster}
  - name: cluster-push
    when: {enabled: --enable-cluster-push-secret-reconciler}
    effect: degrades
    needs:
      - {resource: clusterpushsecrets.external-secrets.io/status, verbs: [patch], scope: cluster}
      - {resource: pushsecrets.external-secrets.io, verbs: [create, update, delete]}
      - {owner: clusterpushsecrets.external-secrets.io, scope: cluster}
  - name: metrics
    when: {enabled: --metrics-auth}
    needs:
      - metricsAuth: true
