apiVersion: rbac-probe/v1
kind: Config
workloads:
  - name: shop/deploy/shop-operator
    accept:
      - need: get,list,watch,create,patch,delete:poddisruptionbudgets.policy
        reason: No Shop is created here before the roles are updated.
        until: 2099-06-30
