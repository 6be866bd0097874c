apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: blue
spec:
  payload:
    mirror: https://downloads.example.com/
    credentials:
      - {urlPrefix: "https://downloads.example.com/", secret: downloads}
  proxy: {httpsProxy: "http://proxy.example.com:3128", secret: proxy}
status: {observedGeneration: 1, hosts: 0, updated: 0, unavailable: 0, failed: 0}
