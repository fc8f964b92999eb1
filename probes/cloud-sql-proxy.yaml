apiVersion: rbac-probe/v1
kind: Probe
name: cloud-sql-proxy
description: A sidecar that connects to Google Cloud SQL, and asks nothing of the API server
operator:
  images: [cloud-sql-connectors/cloud-sql-proxy, cloudsql-docker/gce-proxy]
  # Its alpine and Debian variants have a shell, and a script may do anything.
  notCommands: [sh, bash]
  sidecar: true
  versions: ">=1.17.0, <2.26.0"
  repository: https://github.com/GoogleCloudPlatform/cloud-sql-proxy
established:
  read: [v1.17.0, v2.0.0, v2.25.3]

# Its go.mod has no Kubernetes client.
