cluster:
  APIServer: https://api.example.com:6443
  DNS:
  - 192.0.2.53
  Domain: cluster.local
  Network: ovn-hybrid-overlay
  OpenShift:
    cloudProvider: external
    platform: AWS
    serviceNetwork: 198.51.100.0/24
    vxlanPort: 9898
  Version: v1.34.3
pool:
  metadata:
    name: blue
  spec:
    exporter: {}
    payload:
      wmco: file:///payload/wmco-10.20
secret:
  metadata:
    labels:
      casement.dev/revisions-of: blue
    name: casement-revisions-blue
    namespace: casement
  stringData:
    revisions.json: |
      {
       "format": 1,
       "defaultKubelet": "v1.34.3",
       "target": "be5900e267bb",
       "byInputs": {
        "59a3026cab89": "be5900e267bb"
       },
       "revisions": [
        {
         "name": "be5900e267bb",
         "folders": [
          {
           "path": "C:\\ProgramData\\Casement\\config",
           "restricted": true
          },
          {
           "path": "C:\\ProgramData\\Casement\\bin",
           "restricted": true
          },
          {
           "path": "C:\\var\\lib\\kubelet",
           "restricted": true,
           "purge": true
          },
          {
           "path": "C:\\ProgramData\\containerd",
           "restricted": true,
           "keep": true
          },
          {
           "path": "C:\\opt\\cni\\bin",
           "restricted": true
          },
          {
           "path": "C:\\etc\\cni\\net.d",
           "restricted": true
          },
          {
           "path": "C:\\var\\lib\\kubelet\\pods",
           "restricted": true,
           "podVolumes": true
          },
          {
           "path": "C:\\var\\log",
           "restricted": true,
           "keep": true
          },
          {
           "path": "C:\\ProgramData\\Casement\\ovn",
           "restricted": true,
           "purge": true
          },
          {
           "path": "C:\\var\\lib\\cni",
           "restricted": true,
           "purge": true
          }
         ],
         "components": [
          {
           "name": "containerd",
           "url": "file:///payload/wmco-10.20/containerd/containerd.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "containerd.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\containerd-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "containerd-shim-runhcs-v1",
           "url": "file:///payload/wmco-10.20/containerd/containerd-shim-runhcs-v1.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "containerd-shim-runhcs-v1.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\containerd-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "kubelet",
           "url": "file:///payload/wmco-10.20/kube-node/kubelet.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "kubelet.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\kubelet-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "windows_exporter",
           "url": "file:///payload/wmco-10.20/windows-exporter/windows_exporter.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "windows_exporter.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\windows_exporter-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "csi-proxy",
           "url": "file:///payload/wmco-10.20/csi-proxy/csi-proxy.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "csi-proxy.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\csi-proxy-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "host-local",
           "url": "file:///payload/wmco-10.20/cni/host-local.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "host-local.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\cni-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "win-bridge",
           "url": "file:///payload/wmco-10.20/cni/win-bridge.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "win-bridge.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\cni-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "win-overlay",
           "url": "file:///payload/wmco-10.20/cni/win-overlay.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "win-overlay.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\cni-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "hybrid-overlay-node",
           "url": "file:///payload/wmco-10.20/hybrid-overlay-node.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "hybrid-overlay-node.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\hybrid-overlay-node-66aa9b92d75c",
           "digestOfFile": true
          },
          {
           "name": "kube-proxy",
           "url": "file:///payload/wmco-10.20/kube-node/kube-proxy.exe.tar.gz",
           "sha256URL": "file:///payload/wmco-10.20/sha256sum",
           "files": [
            "kube-proxy.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\kube-proxy-66aa9b92d75c",
           "digestOfFile": true
          }
         ],
         "files": [
          {
           "path": "C:\\ProgramData\\Casement\\config\\containerd.toml",
           "content": "version = 2\nroot = \"C:\\\\ProgramData\\\\containerd\\\\root\"\nstate = \"C:\\\\ProgramData\\\\containerd\\\\state\"\n\n[grpc]\naddress = \"\\\\\\\\.\\\\pipe\\\\containerd-containerd\"\n\n[plugins.\"io.containerd.grpc.v1.cri\"]\nsandbox_image = \"mcr.microsoft.com/oss/kubernetes/pause:3.9\"\nimage_pull_progress_timeout = \"30m\"\n\n[plugins.\"io.containerd.grpc.v1.cri\".registry]\nconfig_path = \"C:\\\\ProgramData\\\\Casement\\\\config\\\\registries\"\n\n[plugins.\"io.containerd.grpc.v1.cri\".cni]\nbin_dir = \"C:\\\\ProgramData\\\\Casement\\\\bin\\\\cni-66aa9b92d75c\"\nconf_dir = \"C:\\\\ProgramData\\\\Casement\\\\config\\\\cni\"\n"
          },
          {
           "path": "C:\\ProgramData\\Casement\\config\\kubelet.json",
           "content": "{\n  \"apiVersion\": \"kubelet.config.k8s.io/v1beta1\",\n  \"authentication\": {\n    \"anonymous\": {\n      \"enabled\": false\n    },\n    \"webhook\": {\n      \"enabled\": true\n    },\n    \"x509\": {\n      \"clientCAFile\": \"C:\\\\ProgramData\\\\Casement\\\\config\\\\kubelet-client-ca.crt\"\n    }\n  },\n  \"authorization\": {\n    \"mode\": \"Webhook\"\n  },\n  \"cgroupsPerQOS\": false,\n  \"clusterDNS\": [\n    \"192.0.2.53\"\n  ],\n  \"clusterDomain\": \"cluster.local\",\n  \"containerLogMaxSize\": \"50Mi\",\n  \"containerRuntimeEndpoint\": \"npipe://./pipe/containerd-containerd\",\n  \"enableSystemLogHandler\": true,\n  \"enableSystemLogQuery\": true,\n  \"enforceNodeAllocatable\": [\n    \"none\"\n  ],\n  \"evictionHard\": {\n    \"imagefs.available\": \"15%\",\n    \"memory.available\": \"500Mi\",\n    \"nodefs.available\": \"10%\"\n  },\n  \"featureGates\": {\n    \"NodeLogQuery\": true\n  },\n  \"kind\": \"KubeletConfiguration\",\n  \"kubeAPIBurst\": 100,\n  \"kubeAPIQPS\": 50,\n  \"maxPods\": 250,\n  \"registerNode\": true,\n  \"registerWithTaints\": [\n    {\n      \"effect\": \"NoSchedule\",\n      \"key\": \"casement.dev/joining\"\n    }\n  ],\n  \"resolvConf\": \"\",\n  \"rotateCertificates\": true,\n  \"runtimeRequestTimeout\": \"10m\",\n  \"serializeImagePulls\": false,\n  \"serverTLSBootstrap\": true,\n  \"systemReserved\": {\n    \"cpu\": \"500m\",\n    \"ephemeral-storage\": \"1Gi\",\n    \"memory\": \"2Gi\"\n  },\n  \"volumePluginDir\": \"C:\\\\var\\\\lib\\\\kubelet\\\\volume-plugins\"\n}\n"
          }
         ],
         "services": [
          {
           "name": "containerd",
           "program": "C:\\ProgramData\\Casement\\bin\\containerd-66aa9b92d75c\\containerd.exe",
           "args": [
            "--config",
            "C:\\ProgramData\\Casement\\config\\containerd.toml"
           ],
           "env": [
            "HTTP_PROXY=",
            "HTTPS_PROXY=",
            "NO_PROXY=",
            "PATH=C:\\ProgramData\\Casement\\bin\\containerd-66aa9b92d75c"
           ],
           "configFiles": [
            "C:\\ProgramData\\Casement\\config\\containerd.toml"
           ],
           "logPath": "C:\\var\\log\\containerd\\containerd.log",
           "criPipe": "\\\\.\\pipe\\containerd-containerd"
          },
          {
           "name": "kubelet",
           "program": "C:\\ProgramData\\Casement\\bin\\kubelet-66aa9b92d75c\\kubelet.exe",
           "args": [
            "--config=C:\\ProgramData\\Casement\\config\\kubelet.json",
            "--bootstrap-kubeconfig=C:\\var\\lib\\kubelet\\bootstrap-kubeconfig",
            "--kubeconfig=C:\\var\\lib\\kubelet\\kubeconfig",
            "--cert-dir=C:\\var\\lib\\kubelet\\pki",
            "--root-dir=C:\\var\\lib\\kubelet",
            "--hostname-override=${NODE_NAME}",
            "--node-ip=${NODE_IP}",
            "--node-labels=node.openshift.io/os_id=Windows,casement.dev/registered-as=${HOST_ID}",
            "--windows-priorityclass=ABOVE_NORMAL_PRIORITY_CLASS",
            "--v=2",
            "--cloud-provider=external"
           ],
           "env": [
            "HTTP_PROXY=",
            "HTTPS_PROXY=",
            "NO_PROXY="
           ],
           "dependsOn": [
            "containerd"
           ],
           "configFiles": [
            "C:\\ProgramData\\Casement\\config\\kubelet.json"
           ],
           "logPath": "C:\\var\\log\\kubelet\\kubelet.log"
          },
          {
           "name": "windows_exporter",
           "program": "C:\\ProgramData\\Casement\\bin\\windows_exporter-66aa9b92d75c\\windows_exporter.exe",
           "args": [
            "--collectors.enabled=cpu,logical_disk,net,os,service,system,container,memory,cpu_info",
            "--web.config.file=C:\\ProgramData\\Casement\\config\\exporter-web.yaml"
           ],
           "env": [
            "HTTP_PROXY=",
            "HTTPS_PROXY=",
            "NO_PROXY="
           ],
           "configFiles": [
            "C:\\ProgramData\\Casement\\config\\exporter-web.yaml"
           ],
           "logPath": "C:\\var\\log\\windows_exporter\\windows_exporter.log"
          },
          {
           "name": "csi-proxy",
           "program": "C:\\ProgramData\\Casement\\bin\\csi-proxy-66aa9b92d75c\\csi-proxy.exe",
           "args": [
            "--v=2"
           ],
           "env": [
            "HTTP_PROXY=",
            "HTTPS_PROXY=",
            "NO_PROXY="
           ],
           "logPath": "C:\\var\\log\\csi-proxy\\csi-proxy.log"
          },
          {
           "name": "hybrid-overlay-node",
           "program": "C:\\ProgramData\\Casement\\bin\\hybrid-overlay-node-66aa9b92d75c\\hybrid-overlay-node.exe",
           "args": [
            "--node=${NODE_NAME}",
            "--bootstrap-kubeconfig=C:\\var\\lib\\kubelet\\kubeconfig",
            "--cert-dir=C:\\ProgramData\\Casement\\ovn",
            "--cert-duration=24h",
            "--k8s-apiserver=https://api.example.com:6443",
            "--k8s-cacert=C:\\ProgramData\\Casement\\config\\cluster-ca.crt",
            "--hybrid-overlay-vxlan-port=9898"
           ],
           "env": [
            "HTTP_PROXY=",
            "HTTPS_PROXY=",
            "NO_PROXY="
           ],
           "dependsOn": [
            "kubelet"
           ],
           "logPath": "C:\\var\\log\\hybrid-overlay\\hybrid-overlay.log",
           "need": "certificate"
          },
          {
           "name": "kube-proxy",
           "program": "C:\\ProgramData\\Casement\\bin\\kube-proxy-66aa9b92d75c\\kube-proxy.exe",
           "args": [
            "--config=C:\\ProgramData\\Casement\\config\\kube-proxy.json"
           ],
           "env": [
            "HTTP_PROXY=",
            "HTTPS_PROXY=",
            "NO_PROXY="
           ],
           "dependsOn": [
            "hybrid-overlay-node"
           ],
           "configFiles": [
            "C:\\ProgramData\\Casement\\config\\kube-proxy.json"
           ],
           "logPath": "C:\\var\\log\\kube-proxy\\kube-proxy.log",
           "need": "network"
          }
         ],
         "features": [
          "Containers"
         ],
         "firewallRules": [
          {
           "name": "Casement kubelet",
           "port": 10250
          },
          {
           "name": "Casement windows_exporter",
           "port": 9182
          }
         ],
         "kubelet": {
          "apiServer": "https://api.example.com:6443",
          "caPath": "C:\\ProgramData\\Casement\\config\\cluster-ca.crt",
          "bootstrapKubeconfig": "C:\\var\\lib\\kubelet\\bootstrap-kubeconfig",
          "kubeconfig": "C:\\var\\lib\\kubelet\\kubeconfig",
          "certDir": "C:\\var\\lib\\kubelet\\pki"
         },
         "overlay": {
          "service": "hybrid-overlay-node",
          "network": "OVNKubernetesHybridOverlayNetwork",
          "networks": [
           "BaseOVNKubernetesHybridOverlayNetwork",
           "OVNKubernetesHybridOverlayNetwork"
          ],
          "endpoint": "VIPEndpoint",
          "templates": [
           {
            "path": "C:\\ProgramData\\Casement\\config\\kube-proxy.json",
            "content": "{\n  \"apiVersion\": \"kubeproxy.config.k8s.io/v1alpha1\",\n  \"kind\": \"KubeProxyConfiguration\",\n  \"mode\": \"kernelspace\",\n  \"featureGates\": {\"WinDSR\": true, \"WinOverlay\": true},\n  \"clientConnection\": {\"kubeconfig\": \"C:\\\\var\\\\lib\\\\kubelet\\\\kubeconfig\"},\n  \"hostnameOverride\": \"${NODE_NAME}\",\n  \"clusterCIDR\": \"${POD_SUBNET}\",\n  \"winkernel\": {\"networkName\": \"OVNKubernetesHybridOverlayNetwork\", \"sourceVip\": \"${SOURCE_VIP}\", \"enableDSR\": true}\n}\n"
           },
           {
            "path": "C:\\ProgramData\\Casement\\config\\cni\\cni.conf",
            "content": "{\n  \"cniVersion\": \"0.2.0\",\n  \"name\": \"OVNKubernetesHybridOverlayNetwork\",\n  \"type\": \"win-overlay\",\n  \"apiVersion\": 2,\n  \"capabilities\": {\"portMappings\": true, \"dns\": true},\n  \"ipam\": {\"type\": \"host-local\", \"subnet\": \"${POD_SUBNET}\"},\n  \"policies\": [\n    {\"name\": \"EndpointPolicy\", \"value\": {\"type\": \"OutBoundNAT\", \"settings\": {\"exceptionList\": [\"198.51.100.0/24\"], \"destinationPrefix\": \"\", \"needEncap\": false}}},\n    {\"name\": \"EndpointPolicy\", \"value\": {\"type\": \"SDNRoute\", \"settings\": {\"exceptionList\": [], \"destinationPrefix\": \"198.51.100.0/24\", \"needEncap\": true}}},\n    {\"name\": \"EndpointPolicy\", \"value\": {\"type\": \"ProviderAddress\", \"settings\": {\"providerAddress\": \"${MANAGEMENT_IP}\"}}}\n  ]\n}\n"
           }
          ]
         },
         "hostRoutes": [
          "169.254.169.254"
         ],
         "naming": {
          "source": "aws",
          "metadataURL": "http://169.254.169.254"
         }
        }
       ]
      }
  type: casement.dev/revisions
