# Recorded with: -n external-secrets --sa external-secrets --operator-version 2.9.0 --watch-namespaces apps --set enable-cluster-store-reconciler=false --set enable-cluster-external-secret-reconciler=false --set enable-cluster-push-secret-reconciler=false --feature generators
apiVersion: rbac-probe/v1
kind: Probe
name: external-secrets
established:
  recorded: ["2.9.0"]

informers:
  - resource: secrets

reconcilers:
  - name: recorded
    needs:
      - {resource: configmaps, verbs: [get]}
      - {resource: externalsecrets.external-secrets.io, verbs: [watch, patch]}
      - {resource: externalsecrets.external-secrets.io/status, verbs: [update]}
      - {resource: generatorstates.generators.external-secrets.io, verbs: [watch]}
      - {resource: passwords.generators.external-secrets.io, verbs: [watch]}
      - {resource: pushsecrets.external-secrets.io, verbs: [watch, update]}
      - {resource: pushsecrets.external-secrets.io/status, verbs: [patch]}
      - {resource: secrets, verbs: [get, create, update, delete]}
      - {resource: secretstores.external-secrets.io, verbs: [watch, update]}
      - {resource: secretstores.external-secrets.io/status, verbs: [patch]}
      - {events: core}
      - {owner: externalsecrets.external-secrets.io}
