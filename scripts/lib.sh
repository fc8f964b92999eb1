# shellcheck shell=bash
# Shared by the scripts beside it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # The installers use it.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rbac-probe

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# macOS has no sha256sum.
sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

host_target() { rustc -vV | sed -n 's/^host: //p'; }

# from_conda PREFIX PACKAGE...
from_conda() {
  local tool
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    "$tool" create -y -q -p "$1" --override-channels -c conda-forge "${@:2}" >&2 && return
    rm -rf "$1"
  done
  return 1
}

# Starts a control plane that ends with this script, and points kubectl and $scratch at it.
# The processes that a script adds to $helpers end with it too.
start_control_plane() {
  PATH=$("$root/scripts/install-kubernetes"):$PATH
  scratch=$(mktemp -d)
  mkfifo "$scratch/in" "$scratch/out"
  "$root/scripts/control-plane" "$scratch" <"$scratch/in" >"$scratch/out" &
  exec 9>"$scratch/in"
  helpers=()
  trap 'exec 9>&-; kill ${helpers[@]+"${helpers[@]}"} 2>/dev/null || true; wait || true; rm -rf "$scratch"' EXIT
  read -r KUBECONFIG <"$scratch/out"
  export KUBECONFIG KUBECACHEDIR=$scratch/cache
  # The examples name images on real registries.
  export RBAC_PROBE_PULL=never
}
