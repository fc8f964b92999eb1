import { spawnSync } from "node:child_process";
import { join } from "node:path";

const root = join(import.meta.dirname, "../..");
const binary = process.env.RBAC_PROBE ?? join(root, "target/debug/kubectl-rbac_probe");

export const BROKEN = "--manifests examples/onepassword-watch-namespaces/cluster.yaml";
export const SOUND = "--manifests examples/habitat-one-namespace/cluster.yaml";

/** What the plugin prints, with no cluster and no registry. */
export function report(words, ...more) {
  const env = { KUBECONFIG: "/dev/null", RBAC_PROBE_PULL: "never" };
  const { stdout, stderr, status, error } = spawnSync(binary, [...words.split(" "), ...more], {
    cwd: root,
    env,
    encoding: "utf8",
  });
  if (error || status === 2) throw error ?? new Error(stderr);
  return stdout;
}
