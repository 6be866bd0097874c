apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: flannel
spec:
  network: {mode: flannel}
  payload:
    kubeProxy:
      version: v1.34.3
      url: https://files.example.com/kube-proxy.exe
      sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
      sha256URL: https://files.example.com/kube-proxy.exe.sha256
    flanneld:
      version: v0.28.9
      url: https://files.example.com/flanneld.exe
      sha256: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb
      sha256URL: https://files.example.com/flanneld.exe.sha256
    cniPlugins:
      version: v1.9.1
      url: https://files.example.com/cni-plugins.tgz
      sha256: cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc
      sha256URL: https://files.example.com/cni-plugins.tgz.sha256
status: {observedGeneration: 1, hosts: 0, updated: 0, unavailable: 0, failed: 0}
