# The spec of a ValidatingAdmissionPolicy, in which NAMESPACE stands for Casement's.
# RBAC cannot limit an account to one Node, so this holds each host's token to the Node that it is bound to.
failurePolicy: Fail
matchConstraints:
  resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [nodes, nodes/status]
matchConditions:
  - name: cloud-node-manager
    expression: request.userInfo.username == "system:serviceaccount:NAMESPACE:casement-cloud-node-manager"
variables:
  - name: labels
    expression: object.metadata.?labels.orValue({})
  - name: oldLabels
    expression: oldObject.metadata.?labels.orValue({})
validations:
  - message: cloud-node-manager may change only the Node that its token is bound to
    reason: Forbidden
    expression: >-
      request.userInfo.?extra["authentication.kubernetes.io/node-name"].orValue([]) == [object.metadata.name]
  # The rest is what the NodeRestriction plugin denies a kubelet, and cloud-node-manager does not need.
  - message: cloud-node-manager may not change node-restriction.kubernetes.io labels
    reason: Forbidden
    expression: >-
      (variables.labels.map(key, key) + variables.oldLabels.map(key, key)).all(key,
        !key.contains("node-restriction.kubernetes.io/") || variables.labels[?key] == variables.oldLabels[?key])
  - message: cloud-node-manager may change no taint but the cloud provider's
    reason: Forbidden
    expression: >-
      object.spec.?taints.orValue([]).filter(t, t.key != "node.cloudprovider.kubernetes.io/uninitialized") ==
      oldObject.spec.?taints.orValue([]).filter(t, t.key != "node.cloudprovider.kubernetes.io/uninitialized")
  - message: cloud-node-manager may not change a Node's owners
    reason: Forbidden
    expression: object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
