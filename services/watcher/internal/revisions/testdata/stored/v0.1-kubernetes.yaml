cluster:
  APIServer: https://api.example.com:6443
  DNS:
  - 192.0.2.53
  Domain: cluster.local
  Version: v1.34.3
pool:
  metadata:
    name: blue
  spec:
    exporter: {}
    host:
      dataRoot: D:\k8s
      defenderExclusions: true
    kubelet:
      maxPods: 50
    proxy:
      httpsProxy: http://proxy.example.com:3128
      noProxy: .example.com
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
       "target": "ad558ec37fcc",
       "byInputs": {
        "46f9548b0a90": "a41595fd718c",
        "5121a5ed5e58": "ad558ec37fcc"
       },
       "revisions": [
        {
         "name": "a41595fd718c",
         "kubeletVersion": "v1.34.3",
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
          }
         ],
         "components": [
          {
           "name": "containerd",
           "url": "https://github.com/containerd/containerd/releases/download/v2.4.2/containerd-2.4.2-windows-amd64.tar.gz",
           "sha256URL": "https://github.com/containerd/containerd/releases/download/v2.4.2/containerd-2.4.2-windows-amd64.tar.gz.sha256sum",
           "files": [
            "containerd.exe",
            "containerd-shim-runhcs-v1.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\containerd-e47745ef2ca0"
          },
          {
           "name": "kubelet",
           "url": "https://dl.k8s.io/v1.34.3/bin/windows/amd64/kubelet.exe",
           "sha256URL": "https://dl.k8s.io/v1.34.3/bin/windows/amd64/kubelet.exe.sha256",
           "files": [
            "kubelet.exe"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\kubelet-c3b74f7adcfd"
          }
         ],
         "files": [
          {
           "path": "C:\\ProgramData\\Casement\\config\\containerd.toml",
           "content": "version = 3\nroot = \"C:\\\\ProgramData\\\\containerd\\\\root\"\nstate = \"C:\\\\ProgramData\\\\containerd\\\\state\"\n\n[grpc]\naddress = \"\\\\\\\\.\\\\pipe\\\\containerd-containerd\"\n\n[plugins.\"io.containerd.cri.v1.images\"]\nimage_pull_progress_timeout = \"30m\"\n\n[plugins.\"io.containerd.cri.v1.images\".pinned_images]\nsandbox = \"registry.k8s.io/pause:3.10.2\"\n\n[plugins.\"io.containerd.cri.v1.images\".registry]\nconfig_path = \"C:\\\\ProgramData\\\\Casement\\\\config\\\\registries\"\n\n[plugins.\"io.containerd.cri.v1.runtime\".cni]\nbin_dirs = [\"C:\\\\opt\\\\cni\\\\bin\"]\nconf_dir = \"C:\\\\etc\\\\cni\\\\net.d\"\n"
          },
          {
           "path": "C:\\ProgramData\\Casement\\config\\kubelet.json",
           "content": "{\n  \"apiVersion\": \"kubelet.config.k8s.io/v1beta1\",\n  \"authentication\": {\n    \"anonymous\": {\n      \"enabled\": false\n    },\n    \"webhook\": {\n      \"enabled\": true\n    },\n    \"x509\": {\n      \"clientCAFile\": \"C:\\\\ProgramData\\\\Casement\\\\config\\\\kubelet-client-ca.crt\"\n    }\n  },\n  \"authorization\": {\n    \"mode\": \"Webhook\"\n  },\n  \"cgroupsPerQOS\": false,\n  \"clusterDNS\": [\n    \"192.0.2.53\"\n  ],\n  \"clusterDomain\": \"cluster.local\",\n  \"containerLogMaxSize\": \"50Mi\",\n  \"containerRuntimeEndpoint\": \"npipe://./pipe/containerd-containerd\",\n  \"enforceNodeAllocatable\": [\n    \"none\"\n  ],\n  \"evictionHard\": {\n    \"imagefs.available\": \"15%\",\n    \"memory.available\": \"500Mi\",\n    \"nodefs.available\": \"10%\"\n  },\n  \"kind\": \"KubeletConfiguration\",\n  \"registerNode\": true,\n  \"registerWithTaints\": [\n    {\n      \"effect\": \"NoSchedule\",\n      \"key\": \"casement.dev/joining\"\n    }\n  ],\n  \"resolvConf\": \"\",\n  \"rotateCertificates\": true,\n  \"runtimeRequestTimeout\": \"10m\",\n  \"serializeImagePulls\": false,\n  \"serverTLSBootstrap\": true,\n  \"systemReserved\": {\n    \"cpu\": \"500m\",\n    \"ephemeral-storage\": \"1Gi\",\n    \"memory\": \"2Gi\"\n  },\n  \"volumePluginDir\": \"C:\\\\var\\\\lib\\\\kubelet\\\\volume-plugins\"\n}\n"
          }
         ],
         "services": [
          {
           "name": "containerd",
           "program": "C:\\ProgramData\\Casement\\bin\\containerd-e47745ef2ca0\\containerd.exe",
           "args": [
            "--config",
            "C:\\ProgramData\\Casement\\config\\containerd.toml"
           ],
           "env": [
            "PATH=C:\\ProgramData\\Casement\\bin\\containerd-e47745ef2ca0"
           ],
           "configFiles": [
            "C:\\ProgramData\\Casement\\config\\containerd.toml"
           ],
           "logPath": "C:\\var\\log\\containerd\\containerd.log",
           "criPipe": "\\\\.\\pipe\\containerd-containerd"
          },
          {
           "name": "kubelet",
           "program": "C:\\ProgramData\\Casement\\bin\\kubelet-c3b74f7adcfd\\kubelet.exe",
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
            "--v=2"
           ],
           "dependsOn": [
            "containerd"
           ],
           "configFiles": [
            "C:\\ProgramData\\Casement\\config\\kubelet.json"
           ],
           "logPath": "C:\\var\\log\\kubelet\\kubelet.log"
          }
         ],
         "features": [
          "Containers"
         ],
         "firewallRules": [
          {
           "name": "Casement kubelet",
           "port": 10250
          }
         ],
         "kubelet": {
          "apiServer": "https://api.example.com:6443",
          "caPath": "C:\\ProgramData\\Casement\\config\\cluster-ca.crt",
          "bootstrapKubeconfig": "C:\\var\\lib\\kubelet\\bootstrap-kubeconfig",
          "kubeconfig": "C:\\var\\lib\\kubelet\\kubeconfig",
          "certDir": "C:\\var\\lib\\kubelet\\pki"
         }
        },
        {
         "name": "ad558ec37fcc",
         "kubeletVersion": "v1.34.3",
         "dataRoot": "D:\\k8s",
         "folders": [
          {
           "path": "C:\\ProgramData\\Casement\\config",
           "restricted": true
          },
          {
           "path": "D:\\k8s\\casement\\bin",
           "restricted": true
          },
          {
           "path": "C:\\var\\lib\\kubelet",
           "restricted": true,
           "purge": true
          },
          {
           "path": "D:\\k8s\\containerd",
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
           "path": "D:\\k8s\\kubelet\\pods",
           "restricted": true,
           "podVolumes": true
          },
          {
           "path": "C:\\var\\log",
           "restricted": true,
           "keep": true
          },
          {
           "path": "D:\\k8s\\kubelet",
           "restricted": true,
           "purge": true
          }
         ],
         "components": [
          {
           "name": "containerd",
           "url": "https://github.com/containerd/containerd/releases/download/v2.4.2/containerd-2.4.2-windows-amd64.tar.gz",
           "sha256URL": "https://github.com/containerd/containerd/releases/download/v2.4.2/containerd-2.4.2-windows-amd64.tar.gz.sha256sum",
           "files": [
            "containerd.exe",
            "containerd-shim-runhcs-v1.exe"
           ],
           "folder": "D:\\k8s\\casement\\bin\\containerd-e47745ef2ca0"
          },
          {
           "name": "kubelet",
           "url": "https://dl.k8s.io/v1.34.3/bin/windows/amd64/kubelet.exe",
           "sha256URL": "https://dl.k8s.io/v1.34.3/bin/windows/amd64/kubelet.exe.sha256",
           "files": [
            "kubelet.exe"
           ],
           "folder": "D:\\k8s\\casement\\bin\\kubelet-c3b74f7adcfd"
          },
          {
           "name": "windows_exporter",
           "url": "https://github.com/prometheus-community/windows_exporter/releases/download/v0.31.8/windows_exporter-0.31.8-amd64.exe",
           "sha256URL": "https://github.com/prometheus-community/windows_exporter/releases/download/v0.31.8/sha256sums.txt",
           "files": [
            "windows_exporter.exe"
           ],
           "folder": "D:\\k8s\\casement\\bin\\windows_exporter-a85f20b23737"
          }
         ],
         "files": [
          {
           "path": "C:\\ProgramData\\Casement\\config\\containerd.toml",
           "content": "version = 3\nroot = \"D:\\\\k8s\\\\containerd\\\\root\"\nstate = \"D:\\\\k8s\\\\containerd\\\\state\"\n\n[grpc]\naddress = \"\\\\\\\\.\\\\pipe\\\\containerd-containerd\"\n\n[plugins.\"io.containerd.cri.v1.images\"]\nimage_pull_progress_timeout = \"30m\"\n\n[plugins.\"io.containerd.cri.v1.images\".pinned_images]\nsandbox = \"registry.k8s.io/pause:3.10.2\"\n\n[plugins.\"io.containerd.cri.v1.images\".registry]\nconfig_path = \"C:\\\\ProgramData\\\\Casement\\\\config\\\\registries\"\n\n[plugins.\"io.containerd.cri.v1.runtime\".cni]\nbin_dirs = [\"C:\\\\opt\\\\cni\\\\bin\"]\nconf_dir = \"C:\\\\etc\\\\cni\\\\net.d\"\n"
          },
          {
           "path": "C:\\ProgramData\\Casement\\config\\kubelet.json",
           "content": "{\n  \"apiVersion\": \"kubelet.config.k8s.io/v1beta1\",\n  \"authentication\": {\n    \"anonymous\": {\n      \"enabled\": false\n    },\n    \"webhook\": {\n      \"enabled\": true\n    },\n    \"x509\": {\n      \"clientCAFile\": \"C:\\\\ProgramData\\\\Casement\\\\config\\\\kubelet-client-ca.crt\"\n    }\n  },\n  \"authorization\": {\n    \"mode\": \"Webhook\"\n  },\n  \"cgroupsPerQOS\": false,\n  \"clusterDNS\": [\n    \"192.0.2.53\"\n  ],\n  \"clusterDomain\": \"cluster.local\",\n  \"containerLogMaxSize\": \"50Mi\",\n  \"containerRuntimeEndpoint\": \"npipe://./pipe/containerd-containerd\",\n  \"enforceNodeAllocatable\": [\n    \"none\"\n  ],\n  \"evictionHard\": {\n    \"imagefs.available\": \"15%\",\n    \"memory.available\": \"500Mi\",\n    \"nodefs.available\": \"10%\"\n  },\n  \"kind\": \"KubeletConfiguration\",\n  \"maxPods\": 50,\n  \"registerNode\": true,\n  \"registerWithTaints\": [\n    {\n      \"effect\": \"NoSchedule\",\n      \"key\": \"casement.dev/joining\"\n    }\n  ],\n  \"resolvConf\": \"\",\n  \"rotateCertificates\": true,\n  \"runtimeRequestTimeout\": \"10m\",\n  \"serializeImagePulls\": false,\n  \"serverTLSBootstrap\": true,\n  \"systemReserved\": {\n    \"cpu\": \"500m\",\n    \"ephemeral-storage\": \"1Gi\",\n    \"memory\": \"2Gi\"\n  },\n  \"volumePluginDir\": \"C:\\\\var\\\\lib\\\\kubelet\\\\volume-plugins\"\n}\n"
          }
         ],
         "services": [
          {
           "name": "containerd",
           "program": "D:\\k8s\\casement\\bin\\containerd-e47745ef2ca0\\containerd.exe",
           "args": [
            "--config",
            "C:\\ProgramData\\Casement\\config\\containerd.toml"
           ],
           "env": [
            "HTTPS_PROXY=http://proxy.example.com:3128",
            "NO_PROXY=.example.com",
            "PATH=D:\\k8s\\casement\\bin\\containerd-e47745ef2ca0"
           ],
           "configFiles": [
            "C:\\ProgramData\\Casement\\config\\containerd.toml"
           ],
           "logPath": "C:\\var\\log\\containerd\\containerd.log",
           "criPipe": "\\\\.\\pipe\\containerd-containerd"
          },
          {
           "name": "kubelet",
           "program": "D:\\k8s\\casement\\bin\\kubelet-c3b74f7adcfd\\kubelet.exe",
           "args": [
            "--config=C:\\ProgramData\\Casement\\config\\kubelet.json",
            "--bootstrap-kubeconfig=C:\\var\\lib\\kubelet\\bootstrap-kubeconfig",
            "--kubeconfig=C:\\var\\lib\\kubelet\\kubeconfig",
            "--cert-dir=C:\\var\\lib\\kubelet\\pki",
            "--root-dir=D:\\k8s\\kubelet",
            "--hostname-override=${NODE_NAME}",
            "--node-ip=${NODE_IP}",
            "--node-labels=node.openshift.io/os_id=Windows,casement.dev/registered-as=${HOST_ID}",
            "--windows-priorityclass=ABOVE_NORMAL_PRIORITY_CLASS",
            "--v=2"
           ],
           "env": [
            "HTTPS_PROXY=http://proxy.example.com:3128",
            "NO_PROXY=.example.com"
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
           "program": "D:\\k8s\\casement\\bin\\windows_exporter-a85f20b23737\\windows_exporter.exe",
           "args": [
            "--collectors.enabled=cpu,logical_disk,net,os,service,system,container,memory,cpu_info",
            "--web.config.file=C:\\ProgramData\\Casement\\config\\exporter-web.yaml"
           ],
           "configFiles": [
            "C:\\ProgramData\\Casement\\config\\exporter-web.yaml"
           ],
           "logPath": "C:\\var\\log\\windows_exporter\\windows_exporter.log"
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
         "defenderExclusions": [
          "D:\\k8s\\casement\\bin",
          "D:\\k8s\\containerd"
         ],
         "kubelet": {
          "apiServer": "https://api.example.com:6443",
          "caPath": "C:\\ProgramData\\Casement\\config\\cluster-ca.crt",
          "bootstrapKubeconfig": "C:\\var\\lib\\kubelet\\bootstrap-kubeconfig",
          "kubeconfig": "C:\\var\\lib\\kubelet\\kubeconfig",
          "certDir": "C:\\var\\lib\\kubelet\\pki"
         }
        }
       ]
      }
  type: casement.dev/revisions
