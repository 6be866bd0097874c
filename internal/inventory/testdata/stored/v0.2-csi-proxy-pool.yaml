apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: default
spec:
  payload:
    csiProxy:
      version: v1.1.3
      url: https://files.example.com/csi-proxy-v1.1.3.tar.gz
      sha256: abababababababababababababababababababababababababababababababab
      sha256URL: https://files.example.com/csi-proxy-v1.1.3.tar.gz.sha256
