apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-4.example.com
spec:
  address: win-4.example.com
status:
  task:
    kind: Reboot
    step: Verify
    startedAt: "2027-01-04T10:00:00.000000Z"
    stepStartedAt: "2027-01-04T10:03:00.000000Z"
    wasUnhealthy: true
    detachDeadline: "2027-01-04T10:11:00Z"
  failure:
    reason: NodeNotReady
    at: "2027-01-04T11:31:00Z"
    wasUnhealthy: true
