apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-4.example.com
spec:
  address: win-4.example.com
status:
  facts:
    pendingScripts: [script-sensor]
  task:
    kind: Join
    step: Scripts
    startedAt: "2027-01-04T10:00:00.000000Z"
    stepStartedAt: "2027-01-04T10:03:00.000000Z"
    script:
      name: sensor
      id: mfrggzdfmztwq2lk
      phase: Failed
      message: "script sensor exited with code 1603: no such token"
