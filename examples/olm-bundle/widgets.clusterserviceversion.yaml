# A small made-up operator with a CRD, a webhook and both kinds of permissions.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: widgets.v1.0.0, namespace: placeholder}
spec:
  version: 1.0.0
  installModes:
  - {type: AllNamespaces, supported: true}
  - {type: SingleNamespace, supported: true}
  customresourcedefinitions:
    owned:
    - {name: widgets.widgets.example, kind: Widget, version: v1}
  webhookdefinitions:
  - {type: ValidatingAdmissionWebhook, generateName: validate.widgets.example, deploymentName: widgets}
  install:
    strategy: deployment
    spec:
      clusterPermissions:
      - serviceAccountName: operator
        rules:
        - {apiGroups: [""], resources: [nodes], verbs: [get]}
      permissions:
      - serviceAccountName: operator
        rules:
        - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
      deployments:
      - name: widgets
        spec:
          selector: {matchLabels: {app: widgets}}
          template:
            metadata: {labels: {app: widgets}}
            spec:
              serviceAccountName: operator
              containers:
              - {name: manager, image: "widgets:1.0.0"}
