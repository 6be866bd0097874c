apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: default
spec:
  nodeRegistration:
    labels:
      kubernetes.azure.com/managed: "false"
    externalCloudProvider: true
