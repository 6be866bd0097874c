apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-2.example.com
spec:
  address: win-2.example.com
status:
  keepCordon: true
  nextOperationAt: "2027-01-04T10:00:06.000000Z"
  leftToWMCO: true
  task:
    kind: Reboot
    step: Reboot
    pool: iis
    startedAt: "2027-01-04T10:00:00.000000Z"
    stepStartedAt: "2027-01-04T10:00:05.000000Z"
  operation:
    id: mfrggzdfmztwq2lk
    verb: Reboot
    needsDrain: true
    createdAt: "2027-01-04T10:00:05Z"
