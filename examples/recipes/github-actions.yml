# Checks a chart against the binary that was just built, with no cluster, and annotates the pull request.
name: RBAC

on: pull_request

permissions:
  contents: read
  security-events: write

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
      - name: Build the operator
        run: go build -o bin/manager ./cmd
      - name: Check the chart
        # For a kustomization, give `-k config/default` in place of the pipe. For an OLM bundle, give `-f bundle`.
        # Naming the shell turns pipefail on, so a chart that does not render fails the job.
        shell: bash
        run: |
          check() {
            helm template operator ./chart --namespace ops --include-crds |
              kubectl-rbac_probe check -f - --namespace ops --from bin/manager "$@"
          }
          check -o sarif >rbac.sarif || true
          check
      - name: Annotate the pull request
        if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: rbac.sarif
