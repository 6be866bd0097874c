apiVersion: v1
kind: Service
metadata:
  namespace: kube-system
  name: coredns
  labels: {k8s-app: kube-dns, kubernetes.io/name: coredns}
spec:
  clusterIP: 10.96.0.3
  selector: {k8s-app: kube-dns}
  ports:
    - {name: dns, port: 53, protocol: UDP}
    - {name: dns-tcp, port: 53, protocol: TCP}
    - {name: metrics, port: 9153, protocol: TCP}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: kube-system, name: kubelet-config}
data:
  kubelet: |
    apiVersion: kubelet.config.k8s.io/v1beta1
    kind: KubeletConfiguration
    cgroupDriver: systemd
    clusterDNS:
    - 169.254.25.10
    clusterDomain: cluster.local
---
# Each Linux node reaches the API server through a proxy of its own.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: kube-system, name: kube-proxy}
data:
  kubeconfig.conf: |
    apiVersion: v1
    kind: Config
    clusters:
    - name: default
      cluster:
        certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
        server: https://127.0.0.1:6443
    contexts:
    - name: default
      context: {cluster: default, namespace: default, user: default}
    current-context: default
    users:
    - name: default
      user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}
