# Recorded with: -n system --sa onepassword-connect-operator --operator-version 1.12.0 --watch-namespaces apps --set leader-elect=true --set metrics-bind-address=:8443 --set MANAGE_CONNECT=false
apiVersion: rbac-probe/v1
kind: Probe
name: onepassword-operator
established:
  recorded: ["1.12.0"]

informers:
  - resource: deployments.apps
  - resource: onepassworditems.onepassword.com
  - resource: secrets

reconcilers:
  - name: "leader election"
    needs:
      - {leaderElection: {lock: lease, name: c26807fd.onepassword.com}}
  - name: recorded
    needs:
      - {resource: deployments.apps, verbs: [update]}
      - {resource: namespaces, verbs: [get], names: ["$(watched)"]}
      - {resource: onepassworditems.onepassword.com, verbs: [update]}
      - {resource: onepassworditems.onepassword.com/status, verbs: [update]}
      - {resource: secrets, verbs: [create, update, delete]}
      - {resource: subjectaccessreviews.authorization.k8s.io, verbs: [create]}
      - {resource: tokenreviews.authentication.k8s.io, verbs: [create]}
      - {events: core, scope: own}
