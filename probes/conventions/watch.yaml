# The settings by which operators without a probe are confined to namespaces. Each entry is one of a
# probe's `watch`. Nothing says which setting wins, so the namespaces of all that are set count.
usual:
  - {from: WATCH_NAMESPACE}                             # operator-sdk's scaffold
  - {from: WATCH_NAMESPACES}
  - {from: WATCHED_NAMESPACE}
  - {from: WATCHED_NAMESPACES}
  - {from: --watch-namespace}
  - {from: --watch-namespaces}
  - {from: --watched-namespaces}
  - {from: --namespaces}                                # kube-state-metrics, Reloader
  - {from: OPERATOR_SCOPE_NAMESPACE}                    # RabbitMQ
  - {from: --additional-namespaces, plusOwn: true}      # Sealed Secrets
  - {when: {equals: {--all-namespaces: "false"}}, is: own}
  - {when: {equals: {--watch-all-namespaces: "false"}}, is: own}                 # Flux
  - {when: {equals: {--watch-all-namespaces: "true"}}, is: all}
  - {when: {enabled: --namespaced}, from: --managed-namespace, unset: own, empty: own}   # Argo

# Some programs mean only their own namespace by these, so they count only if none of the above is set.
weak:
  - {from: --namespace}                                 # external-dns, External Secrets
  - {from: KUBERNETES_NAMESPACE}                        # Reloader
  - {from: --dynamic-serving-ca-secret-namespace}       # cert-manager's webhook
