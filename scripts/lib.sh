# shellcheck shell=bash
# Shared by the scripts beside it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Starts a control plane that ends with this script, and points kubectl and $scratch at it.
start_control_plane() {
  PATH=$("$root/scripts/install-kubernetes"):$PATH
  scratch=$(mktemp -d)
  mkfifo "$scratch/in" "$scratch/out"
  "$root/scripts/control-plane" "$scratch" <"$scratch/in" >"$scratch/out" &
  control_plane=$!
  exec 9>"$scratch/in"
  trap 'exec 9>&-; wait "$control_plane" || true; rm -rf "$scratch"' EXIT
  read -r KUBECONFIG <"$scratch/out"
  export KUBECONFIG KUBECACHEDIR=$scratch/cache
}
