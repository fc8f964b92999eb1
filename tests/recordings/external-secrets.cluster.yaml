# Recorded with: -n external-secrets --sa external-secrets --operator-version 2.9.0 --cluster-wide --feature generators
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
      - {resource: clusterexternalsecrets.external-secrets.io, verbs: [watch, patch]}
      - {resource: clusterexternalsecrets.external-secrets.io/status, verbs: [patch]}
      - {resource: clusterpushsecrets.external-secrets.io, verbs: [watch]}
      - {resource: clusterpushsecrets.external-secrets.io/status, verbs: [patch]}
      - {resource: clustersecretstores.external-secrets.io, verbs: [watch, update]}
      - {resource: clustersecretstores.external-secrets.io/status, verbs: [patch]}
      - {resource: configmaps, verbs: [get]}
      - {resource: externalsecrets.external-secrets.io, verbs: [watch, create, update, patch, delete]}
      - {resource: externalsecrets.external-secrets.io/status, verbs: [update]}
      - {resource: generatorstates.generators.external-secrets.io, verbs: [watch]}
      - {resource: namespaces, verbs: [watch, update]}
      - {resource: passwords.generators.external-secrets.io, verbs: [watch]}
      - {resource: pushsecrets.external-secrets.io, verbs: [watch, create, update]}
      - {resource: pushsecrets.external-secrets.io/status, verbs: [patch]}
      - {resource: secrets, verbs: [get, create, update, delete]}
      - {resource: secretstores.external-secrets.io, verbs: [watch, update]}
      - {resource: secretstores.external-secrets.io/status, verbs: [patch]}
      - {events: core}
      - {owner: clusterexternalsecrets.external-secrets.io}
      - {owner: clusterpushsecrets.external-secrets.io}
      - {owner: externalsecrets.external-secrets.io}
