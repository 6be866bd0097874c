apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-5.example.com
spec:
  address: win-5.example.com
status:
  facts:
    missingFiles:
    - D:\k8s\casement\bin\kubelet-0123456789ab\kubelet.exe
    stateLost: true
    fullDrive: "D:"
  resent:
    revision: 0123456789ab
    count: 2
    at: "2027-01-04T10:00:00.000000Z"
    inputs: 0a1b2c3d
