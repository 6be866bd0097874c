cluster: {APIServer: "https://api.example.com:6443", DNS: [192.0.2.53], Domain: cluster.local, Version: v1.34.3}
pool:
  metadata: {name: blue}
  spec:
    host:
      files:
        - {path: 'C:\app\app.ini', content: "level=2\n"}
        - path: 'C:\app\setup.zip'
          url: https://downloads.example.com/setup.zip
          sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
      registryValues:
        - {key: 'HKLM\SOFTWARE\Contoso', name: Level, type: DWord, value: 2}
        - {key: 'HKLM\SOFTWARE\Contoso', name: Servers, type: MultiString, values: [a, b]}
      features: [Microsoft-Hyper-V]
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
       "target": "e0add0359d34",
       "byInputs": {
        "7dea28f82a6d": "e0add0359d34"
       },
       "revisions": [
        {
         "name": "e0add0359d34",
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
          },
          {
           "name": "C:\\app\\setup.zip",
           "url": "https://downloads.example.com/setup.zip",
           "sha256": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
           "files": [
            "setup.zip"
           ],
           "folder": "C:\\ProgramData\\Casement\\bin\\file-905af86b69b3",
           "plain": true
          }
         ],
         "files": [
          {
           "path": "C:\\ProgramData\\Casement\\config\\containerd.toml",
           "content": "version = 3\nroot = \"C:\\\\ProgramData\\\\containerd\\\\root\"\nstate = \"C:\\\\ProgramData\\\\containerd\\\\state\"\n\n[grpc]\naddress = \"\\\\\\\\.\\\\pipe\\\\containerd-containerd\"\n\n[plugins.\"io.containerd.cri.v1.images\"]\nimage_pull_progress_timeout = \"30m\"\n\n[plugins.\"io.containerd.cri.v1.images\".pinned_images]\nsandbox = \"registry.k8s.io/pause:3.10.2\"\n\n[plugins.\"io.containerd.cri.v1.images\".registry]\nconfig_path = \"C:\\\\ProgramData\\\\Casement\\\\config\\\\registries\"\n\n[plugins.\"io.containerd.cri.v1.runtime\".cni]\nbin_dirs = [\"C:\\\\opt\\\\cni\\\\bin\"]\nconf_dir = \"C:\\\\etc\\\\cni\\\\net.d\"\n\n[plugins.\"io.containerd.internal.v1.opt\"]\npath = \"C:\\\\ProgramData\\\\containerd\\\\root\\\\opt\"\n"
          },
          {
           "path": "C:\\ProgramData\\Casement\\config\\kubelet.json",
           "content": "{\n  \"apiVersion\": \"kubelet.config.k8s.io/v1beta1\",\n  \"authentication\": {\n    \"anonymous\": {\n      \"enabled\": false\n    },\n    \"webhook\": {\n      \"enabled\": true\n    },\n    \"x509\": {\n      \"clientCAFile\": \"C:\\\\ProgramData\\\\Casement\\\\config\\\\kubelet-client-ca.crt\"\n    }\n  },\n  \"authorization\": {\n    \"mode\": \"Webhook\"\n  },\n  \"cgroupsPerQOS\": false,\n  \"clusterDNS\": [\n    \"192.0.2.53\"\n  ],\n  \"clusterDomain\": \"cluster.local\",\n  \"containerLogMaxSize\": \"50Mi\",\n  \"containerRuntimeEndpoint\": \"npipe://./pipe/containerd-containerd\",\n  \"enforceNodeAllocatable\": [\n    \"none\"\n  ],\n  \"evictionHard\": {\n    \"imagefs.available\": \"15%\",\n    \"memory.available\": \"500Mi\",\n    \"nodefs.available\": \"10%\"\n  },\n  \"kind\": \"KubeletConfiguration\",\n  \"podLogsDir\": \"C:\\\\var\\\\log\\\\pods\",\n  \"registerNode\": true,\n  \"registerWithTaints\": [\n    {\n      \"effect\": \"NoSchedule\",\n      \"key\": \"casement.dev/joining\"\n    }\n  ],\n  \"resolvConf\": \"\",\n  \"rotateCertificates\": true,\n  \"runtimeRequestTimeout\": \"10m\",\n  \"serializeImagePulls\": false,\n  \"serverTLSBootstrap\": true,\n  \"systemReserved\": {\n    \"cpu\": \"500m\",\n    \"ephemeral-storage\": \"1Gi\",\n    \"memory\": \"2Gi\"\n  },\n  \"volumePluginDir\": \"C:\\\\var\\\\lib\\\\kubelet\\\\volume-plugins\"\n}\n"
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
         },
         "hostSettings": {
          "files": [
           {
            "path": "C:\\app\\app.ini",
            "sha256": "0b7329b4e637140e17c24e4c0bee979a13fc185fa5f21fecfd2d51d7af481bf8"
           },
           {
            "path": "C:\\app\\setup.zip",
            "sha256": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
            "url": "https://downloads.example.com/setup.zip",
            "source": "C:\\ProgramData\\Casement\\bin\\file-905af86b69b3\\setup.zip"
           }
          ],
          "registryValues": [
           {
            "key": "SOFTWARE\\Contoso",
            "name": "Level",
            "type": "DWord",
            "value": "2"
           },
           {
            "key": "SOFTWARE\\Contoso",
            "name": "Servers",
            "type": "MultiString",
            "values": [
             "a",
             "b"
            ]
           }
          ]
         },
         "poolFeatures": [
          "Microsoft-Hyper-V"
         ]
        }
       ]
      }
  type: casement.dev/revisions
