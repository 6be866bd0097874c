apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-5.example.com
spec:
  address: win-5.example.com
status:
  facts:
    certificateIssued: "2027-01-04T10:00:00Z"
    certificateExpires: "2027-01-05T10:00:00Z"
