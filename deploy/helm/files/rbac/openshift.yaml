# More rules for the watcher's account, on OpenShift only.
cluster:
  - apiGroups: [config.openshift.io]
    resources: [infrastructures, networks, proxies, imagedigestmirrorsets, imagetagmirrorsets]
    verbs: [get, list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [networks, imagecontentsourcepolicies]
    verbs: [get, list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools, controllerconfigs]
    verbs: [get, list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigs]
    verbs: [get]
  # Whether WMCO runs, in whichever namespace.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [windows-machine-config-operator]
    verbs: [list, watch]
own:
  # On Azure, each host gets a token that is bound to its Node.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [casement-cloud-node-manager]
    verbs: [create]
namespaces:
  openshift-config:
    # The Proxy names the ConfigMap with its CA.
    - apiGroups: [""]
      resources: [configmaps]
      verbs: [get, list, watch]
    - apiGroups: [""]
      resources: [secrets]
      resourceNames: [pull-secret]
      verbs: [get, list, watch]
  openshift-machine-api:
    - apiGroups: [machine.openshift.io]
      resources: [machines]
      verbs: [list, watch, delete]
    - apiGroups: [machine.openshift.io]
      resources: [machinesets]
      verbs: [list, watch]
    - apiGroups: [""]
      resources: [secrets]
      resourceNames: [windows-user-data]
      verbs: [list, watch, patch]
    # RBAC cannot limit a creation to one name.
    - apiGroups: [""]
      resources: [secrets]
      verbs: [create]
    - apiGroups: [""]
      resources: [events]
      verbs: [create, patch]
