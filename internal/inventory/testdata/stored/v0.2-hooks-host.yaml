apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-6.example.com
spec:
  address: win-6.example.com
status:
  beforeReleaseDue: true
  ignoredHook:
    id: nvxw6ytboi2dmnzy
    message: "beforeRelease hook lb failed: it answered 403 Forbidden"
    at: "2027-01-04T10:03:00Z"
  task:
    kind: Reboot
    step: BeforeRelease
    startedAt: "2027-01-04T10:00:00.000000Z"
    stepStartedAt: "2027-01-04T10:03:00.000000Z"
    hooks:
      done: [lb]
      current:
        name: change-board
        kind: approval
        id: mfrggzdfmztwq2lk
        version: 0a1b2c3d
        startedAt: "2027-01-04T10:03:00Z"
        approved: true
        failure: nobody approved it within 8h0m0s
        retryAt: "2027-01-04T18:08:00Z"
