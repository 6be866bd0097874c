apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: default
  labels:
    app.kubernetes.io/name: casement
    app.kubernetes.io/component: pool
    app.kubernetes.io/instance: casement
    app.kubernetes.io/managed-by: Helm
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,SkipDryRunOnMissingResource=true
spec:
  sshPort: 2201
  labels: {kept: "true", dropped: "true"}
