apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: default
spec:
  startupTaints:
    - key: example.com/agent
      value: starting
      effect: NoExecute
      timeAdded: "2027-01-04T10:00:00Z"
