apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: iis
spec:
  hooks:
    beforeDrain:
      - {name: change-board, approval: {}, timeout: 8h}
      - {name: lb, webhook: {url: "https://lb.example.com/out", secret: lb}, onFailure: Fail}
      - name: flush
        script: Write-Output flushed
        env: [{name: API_KEY, secretKeyRef: {name: app, key: api}}]
    beforeRelease:
      - {name: change-board, approval: {}, timeout: 8h}
      - {name: lb, webhook: {url: "https://lb.example.com/in", secret: lb}, onFailure: Ignore}
      - name: warm-up
        script: Write-Output warm
        env: [{name: API_KEY, secretKeyRef: {name: app, key: api}}]
status: {observedGeneration: 1, hosts: 0, updated: 0, unavailable: 0, failed: 0}
