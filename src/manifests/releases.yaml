# How the releases from 1.25 to 1.37 differ from the one in built-ins.json, with default feature gates.
# `since` and `until` are minor versions. A resource that built-ins.json has needs only its name.
versions:
  - {until: 25, group: autoscaling, plural: horizontalpodautoscalers, versions: [v2beta2]}
  - {until: 26, group: storage.k8s.io, plural: csistoragecapacities, versions: [v1beta1]}
  - {until: 25, group: flowcontrol.apiserver.k8s.io, plural: flowschemas, versions: [v1beta1]}
  - {until: 25, group: flowcontrol.apiserver.k8s.io, plural: prioritylevelconfigurations, versions: [v1beta1]}
  - {until: 28, group: flowcontrol.apiserver.k8s.io, plural: flowschemas, versions: [v1beta2]}
  - {until: 28, group: flowcontrol.apiserver.k8s.io, plural: prioritylevelconfigurations, versions: [v1beta2]}
  - {since: 26, until: 31, group: flowcontrol.apiserver.k8s.io, plural: flowschemas, versions: [v1beta3]}
  - {since: 26, until: 31, group: flowcontrol.apiserver.k8s.io, plural: prioritylevelconfigurations, versions: [v1beta3]}
  - {since: 28, group: authentication.k8s.io, plural: selfsubjectreviews, versions: [v1]}
  - {since: 29, group: flowcontrol.apiserver.k8s.io, plural: flowschemas, versions: [v1]}
  - {since: 29, group: flowcontrol.apiserver.k8s.io, plural: prioritylevelconfigurations, versions: [v1]}
  - {since: 30, group: admissionregistration.k8s.io, plural: validatingadmissionpolicies, versions: [v1]}
  - {since: 30, group: admissionregistration.k8s.io, plural: validatingadmissionpolicybindings, versions: [v1]}
  - {since: 33, group: networking.k8s.io, plural: ipaddresses, versions: [v1]}
  - {since: 33, group: networking.k8s.io, plural: servicecidrs, versions: [v1]}
  - {since: 34, group: resource.k8s.io, plural: deviceclasses, versions: [v1]}
  - {since: 34, group: resource.k8s.io, plural: resourceclaims, versions: [v1]}
  - {since: 34, group: resource.k8s.io, plural: resourceclaimtemplates, versions: [v1]}
  - {since: 34, group: resource.k8s.io, plural: resourceslices, versions: [v1]}
  - {since: 34, group: storage.k8s.io, plural: volumeattributesclasses, versions: [v1]}
  - {since: 36, group: admissionregistration.k8s.io, plural: mutatingadmissionpolicies, kind: MutatingAdmissionPolicy, versions: [v1]}
  - {since: 36, group: admissionregistration.k8s.io, plural: mutatingadmissionpolicybindings, kind: MutatingAdmissionPolicyBinding, versions: [v1]}
  - {since: 37, group: certificates.k8s.io, plural: clustertrustbundles, kind: ClusterTrustBundle, versions: [v1]}
  - {since: 37, group: certificates.k8s.io, plural: podcertificaterequests, kind: PodCertificateRequest, versions: [v1], namespaced: true, subresources: {status: [get, patch, update]}}
  - {since: 37, group: resource.k8s.io, plural: devicetaintrules, kind: DeviceTaintRule, versions: [v1], subresources: {status: [get, patch, update]}}
  - {since: 37, group: storagemigration.k8s.io, plural: storageversionmigrations, kind: StorageVersionMigration, versions: [v1], subresources: {status: [get, patch, update]}}
rules:
  - {since: 35, role: "system:aggregate-to-view", rule: {apiGroups: [events.k8s.io], resources: [events], verbs: [get, list, watch]}}
  - {since: 35, role: "system:aggregate-to-edit", rule: {apiGroups: [events.k8s.io], resources: [events], verbs: [create, delete, deletecollection, patch, update]}}
