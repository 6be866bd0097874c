# A Go template: what an OpenShift installation holds of the things that Casement reads.
apiVersion: v1
kind: Namespace
metadata: {name: openshift-config}
---
apiVersion: v1
kind: Namespace
metadata: {name: openshift-machine-api}
---
apiVersion: v1
kind: Secret
metadata: {namespace: openshift-config, name: pull-secret}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"mirror.lab.test": {"auth": "bGFiOm1pcnJvcg=="}, "registry.lab.test": {"auth": "bGFiOnJlZ2lzdHJ5"}}}'
---
apiVersion: config.openshift.io/v1
kind: Infrastructure
metadata: {name: cluster}
spec: {}
status:
  apiServerInternalURI: {{.URL}}
  platformStatus: {type: {{.Platform}}}
---
apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: cluster}
spec:
  networkType: OVNKubernetes
  serviceNetwork: [{{.ServiceCIDR}}]
---
apiVersion: operator.openshift.io/v1
kind: Network
metadata: {name: cluster}
spec:
  defaultNetwork:
    type: OVNKubernetes
    ovnKubernetesConfig:
      hybridOverlayConfig:
        hybridClusterNetwork: [{cidr: 10.132.0.0/14, hostPrefix: 23}]
        {{- if eq .Platform "VSphere"}}
        hybridOverlayVXLANPort: 9898
        {{- end}}
---
apiVersion: config.openshift.io/v1
kind: Proxy
metadata: {name: cluster}
spec: {}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: ControllerConfig
metadata: {name: machine-config-controller}
spec:
  kubeAPIServerServingCAData: {{.CA}}
  rootCAData: {{.CA}}
  clusterDNSIP: {{.DNS}}
  baseOSContainerImage: registry.lab.test/os
  releaseImage: registry.lab.test/release
  cloudProviderConfig: ""
  images: {}
  ipFamilies: IPv4
  additionalTrustBundle: null
  cloudProviderCAData: null
  dns: null
  infra: null
  network: null
  proxy: null
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: rendered-worker-1}
spec:
  config:
    ignition: {version: 3.5.0}
    systemd:
      units:
        - name: kubelet.service
          contents: |
            [Service]
            ExecStart=/usr/local/bin/kubenswrapper \
                /usr/bin/kubelet \
                  --config=/etc/kubernetes/kubelet.conf \
                  --cloud-provider={{if ne .Platform "None"}}external{{end}} \
                  --v=${KUBELET_LOG_LEVEL}

            Restart=always
    {{- if eq .Platform "AWS"}}
    storage:
      files:
        - path: /etc/kubernetes/credential-providers/ecr-credential-provider.yaml
          contents:
            source: 'data:,{"apiVersion":"kubelet.config.k8s.io/v1","kind":"CredentialProviderConfig","providers":[{"name":"ecr-credential-provider","apiVersion":"credentialprovider.kubelet.k8s.io/v1","defaultCacheDuration":"12h","matchImages":["*.dkr.ecr.*.amazonaws.com"]}]}'
    {{- end}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata: {name: worker}
spec:
  configuration: {name: rendered-worker-1}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:node-proxiers"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}
