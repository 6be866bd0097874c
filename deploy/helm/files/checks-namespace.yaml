# Where test pods run. Keep no Secret here.
apiVersion: v1
kind: Namespace
metadata:
  name: casement-checks
  labels:
    # The watcher's right to create pods here must not be a way onto a host.
    pod-security.kubernetes.io/enforce: restricted
    security.openshift.io/scc.podSecurityLabelSync: "false"
  annotations:
    # OpenShift would add its default node selector, and a Windows kubelet would then refuse the pod.
    openshift.io/node-selector: ""
