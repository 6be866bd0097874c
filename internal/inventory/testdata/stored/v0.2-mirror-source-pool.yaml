apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: blue
spec:
  mirrorSourcePolicies: {images.example.com: NeverContactSource, "*.example.org": AllowContactingSource}
status: {observedGeneration: 1, hosts: 0, updated: 0, unavailable: 0, failed: 0}
