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
  exporter: {allowFrom: [192.0.2.0/24]}
status: {observedGeneration: 1, hosts: 0, updated: 0, unavailable: 0, failed: 0}
