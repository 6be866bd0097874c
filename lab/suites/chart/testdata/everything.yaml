image:
  registry: mirror.lab.test:5000/casement/
  pullSecrets: [pull]
cluster:
  apiServer: https://api.lab.test:6443
  dns: [10.96.0.10, "fd00::a"]
  domain: lab.test
defaultPool:
  spec:
    payload: {mirror: "file:///payload/"}
sites: [plant-a, plant-b, "7"]
payload:
  volume:
    persistentVolumeClaim: {claimName: files}
  caConfigMap: downloads-ca
configurator:
  env: [{name: HTTPS_PROXY, value: "http://proxy.lab.test:3128"}]
admin:
  tls: {existingSecret: my-admin-tls}
nats:
  image: {registry: "mirror.lab.test:5000"}
  replicas: 3
  persistence: {storageClass: fast}
  service: {type: LoadBalancer, annotations: {internal: "true"}}
  tls: {existingSecret: my-nats-tls, extraNames: [nats.lab.test]}
  existingSecrets: {watcher: my-watcher, drainer: my-drainer, configurator-plant-a: my-plant}
pods:
  labels: {team: windows}
  annotations: {note: "a: b"}
  nodeSelector: {role: infra}
  tolerations: [{key: infra, operator: Exists}]
  priorityClassName: high
monitoring:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  prometheusRule: {enabled: true}
  dashboard: {enabled: true}
openshift:
  wmcoImage: registry.lab.test/wmco@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  otherWMCOImages: [registry.lab.test/wmco:older]
