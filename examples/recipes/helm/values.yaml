# The names are those of examples/onepassword-watch-namespaces.
image: registry.example/rbac-probe:0.1.0 # a placeholder: see docs/install.md
# The operator's own account, in the release's namespace. It needs no extra RBAC.
serviceAccountName: onepassword-connect-operator

# The account may not be able to read its Deployment, so these say what that would.
probe: onepassword-operator
operatorVersion: "1.0.0"
# The operator's environment variables and flags, as NAME=VALUE.
settings: [MANAGE_CONNECT=false]
# Empty means all namespaces.
watchNamespaces: [onepassword, onepassword-team]

# Keep it under helm's --timeout, which is 5m by default.
wait: 2m
# false leaves only `helm test`.
postInstall: true
