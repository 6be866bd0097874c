apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-1.example.com
spec:
  address: win-1.example.com
  user: Administrator
status:
  adoptedAddresses: [192.0.2.10, 203.0.113.10]
  registration:
    nodeUID: 0b0f6c1e-6f0a-4a0e-9a57-3d1d2b7c9e11
    deletions: 2
