image: registry.example/rbac-probe:0.1.0 # a placeholder: see docs/install.md

# The operator's Deployment and account, in the release's namespace. Each may be a template.
deployment: "{{ .Release.Name }}"
serviceAccountName: "{{ .Release.Name }}"
# The ConfigMaps that the Deployment takes settings from.
configMaps: []

# For a private registry: a Secret of the type kubernetes.io/dockerconfigjson.
pullSecret: ""
# A ConfigMap that is the check's working directory. It may hold .rbac-probe.yaml, and a probe.
files: ""
# Where no registry can be reached: a probe among those files, or a built-in one. No image is then read.
probe: ""

# Keep it under helm's --timeout, which is 5m by default.
wait: 2m
# false leaves only `helm test`.
postInstall: true
