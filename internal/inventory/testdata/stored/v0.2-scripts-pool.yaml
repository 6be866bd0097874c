apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: blue
spec:
  host:
    scripts:
      - name: sensor
        script: |
          & C:\Install\sensor.exe /quiet "TOKEN=$env:TOKEN"
          exit $LASTEXITCODE
        timeout: 20m
        env:
          - {name: TOKEN, secretKeyRef: {name: sensor, key: token}}
status: {observedGeneration: 1, hosts: 0, updated: 0, unavailable: 0, failed: 0}
