apiVersion: casement.dev/v1alpha1
kind: WindowsHost
metadata:
  name: win-6.example.com
spec:
  address: win-6.example.com
status:
  facts:
    images:
      wanted: 3
      present: 1
      failed: 1
      reason: ImagePullFailed
      message: "images.example.com/app:1: not found"
      pulling: images.example.com/base:1
      downloadedMiB: 512
      deleting: true
