# A template: `scripts/release manifest` fills it in, and adds one platform for each archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: rbac-probe
spec:
  version: "@VERSION@"
  homepage: "@HOMEPAGE@"
  shortDescription: Find and fix an operator's RBAC gaps
  description: |
    Reads what an operator needs from its own image, and compares that with what
    the cluster grants its ServiceAccount, cluster-wide and in each namespace.
    Shows each gap with its cause, and prints the RBAC that closes it.
  caveats: |
    For tab completion, see: kubectl rbac-probe completion --help
  platforms:
