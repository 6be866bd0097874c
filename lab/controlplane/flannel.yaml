# What matters here of Flannel's kube-flannel.yml. The lab has no Linux node for the DaemonSet to run on.
apiVersion: v1
kind: Namespace
metadata: {name: kube-flannel}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-flannel-cfg
  namespace: kube-flannel
  labels: {app: flannel, k8s-app: flannel, tier: node}
data:
  net-conf.json: |
    {
      "Network": "{{.PodCIDR}}",
      "EnableNFTables": false,
      "Backend": {"Type": "vxlan"{{if not .Stock}}, "VNI": 4096, "Port": 4789{{end}}}
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-flannel-ds
  namespace: kube-flannel
  labels: {app: flannel, k8s-app: flannel, tier: node}
spec:
  selector:
    matchLabels: {app: flannel}
  template:
    metadata:
      labels: {app: flannel, tier: node}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: kubernetes.io/os, operator: In, values: [linux]}]
      hostNetwork: true
      tolerations: [{operator: Exists, effect: NoSchedule}]
      containers:
        - name: kube-flannel
          image: ghcr.io/flannel-io/flannel:v0.28.11
          command: [/opt/bin/flanneld]
          args: [--ip-masq, --kube-subnet-mgr]
          volumeMounts: [{name: flannel-cfg, mountPath: /etc/kube-flannel/}]
      volumes: [{name: flannel-cfg, configMap: {name: kube-flannel-cfg}}]
