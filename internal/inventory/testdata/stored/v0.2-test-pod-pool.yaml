apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: iis
spec:
  testPod:
    disabled: true
    timeout: 3m
    template:
      metadata:
        labels: {team: web}
      spec:
        restartPolicy: Never
        containers:
          - name: call
            image: mcr.microsoft.com/windows/nanoserver:ltsc2022
            command: [curl.exe, --fail, "http://web.shop.svc.cluster.local"]
