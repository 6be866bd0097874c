apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-3.example.com
spec:
  address: win-3.example.com
status:
  pauseImage: registry.k8s.io/pause:3.10.2
  failedTestPod: true
  facts:
    bootedAt: "2027-01-04T10:01:00Z"
  task:
    kind: Reboot
    step: TestPod
    startedAt: "2027-01-04T10:00:00.000000Z"
    stepStartedAt: "2027-01-04T10:03:00.000000Z"
    testPod:
      name: casement-test-mfrggzdfmztwq2lk
      startedAt: "2027-01-04T10:13:00Z"
      lastFailure: "FailedCreatePodSandBox: Failed to create pod sandbox: no network"
