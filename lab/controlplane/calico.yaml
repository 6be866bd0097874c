# What matters here of a Calico that its operator installed. The stock settings are those of Calico's custom-resources.yaml,
# with the operator's defaults filled in. The CRDs have no schema.
apiVersion: v1
kind: Namespace
metadata: {name: tigera-operator}
---
apiVersion: v1
kind: Namespace
metadata: {name: calico-system}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: installations.operator.tigera.io}
spec:
  group: operator.tigera.io
  scope: Cluster
  names: {kind: Installation, plural: installations}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ippools.crd.projectcalico.org}
spec:
  group: crd.projectcalico.org
  scope: Cluster
  names: {kind: IPPool, plural: ippools}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ipamconfigs.crd.projectcalico.org}
spec:
  group: crd.projectcalico.org
  scope: Cluster
  names: {kind: IPAMConfig, plural: ipamconfigs}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
---
apiVersion: operator.tigera.io/v1
kind: Installation
metadata: {name: default}
spec:
  cni: {type: Calico, ipam: {type: Calico}}
  {{- if not .Stock}}
  serviceCIDRs: [{{.ServiceCIDR}}]
  {{- end}}
  calicoNetwork:
    bgp: {{if .Stock}}Enabled{{else}}Disabled{{end}}
    linuxDataplane: Iptables
    windowsDataplane: {{if .Stock}}Disabled{{else}}HNS{{end}}
    ipPools:
      - name: default-ipv4-ippool
        blockSize: 26
        cidr: {{.PodCIDR}}
        encapsulation: {{if .Stock}}VXLANCrossSubnet{{else}}VXLAN{{end}}
        natOutgoing: Enabled
        nodeSelector: all()
---
apiVersion: crd.projectcalico.org/v1
kind: IPPool
metadata:
  name: default-ipv4-ippool
  labels: {app.kubernetes.io/managed-by: tigera-operator}
spec: {cidr: {{.PodCIDR}}, blockSize: 26, ipipMode: Never, vxlanMode: CrossSubnet, natOutgoing: true, nodeSelector: all()}
---
apiVersion: crd.projectcalico.org/v1
kind: IPAMConfig
metadata: {name: default}
spec: {autoAllocateBlocks: true, strictAffinity: {{not .Stock}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: calico-system}
spec:
  selector:
    matchLabels: {k8s-app: calico-node}
  template:
    metadata:
      labels: {k8s-app: calico-node}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      hostNetwork: true
      tolerations: [{operator: Exists}]
      containers: [{name: calico-node, image: quay.io/calico/node:v3.32.1}]
{{- if not .Stock}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubernetes-services-endpoint, namespace: tigera-operator}
data: {KUBERNETES_SERVICE_HOST: "{{.Host}}", KUBERNETES_SERVICE_PORT: "{{.Port}}"}
{{- end}}
