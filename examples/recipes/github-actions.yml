# Checks a chart's RBAC on every pull request, with no cluster and no credentials.
name: RBAC

on: pull_request

permissions:
  contents: read

jobs:
  rbac-probe:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install rbac-probe
        # Set the repository variable to the address of rbac-probe's Git repository.
        env:
          SOURCE: ${{ vars.RBAC_PROBE_REPOSITORY }}
        run: cargo install --locked --git "$SOURCE" rbac-probe
      - name: Check the chart
        # Naming the shell turns pipefail on, so a chart that does not render fails the job.
        shell: bash
        run: |
          helm template operator ./chart --namespace onepassword --include-crds |
            kubectl-rbac_probe check --manifests - --namespace onepassword
