{{- if include "casement.openshift" . }}
{{- $monitor := .Values.monitoring.serviceMonitor }}
{{- if .Values.openshift.exporter }}
---
# It has no endpoints. It is here so that OpenShift issues and renews the exporter's certificate.
apiVersion: v1
kind: Service
metadata:
  {{- include "casement.metadata" (list . "casement-windows-exporter" "windows-exporter") | nindent 2 }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: casement-windows-exporter-tls
spec:
  ports:
    - {name: exporter, port: 9182, protocol: TCP}
{{- if $monitor.enabled }}
---
# Every node is an endpoint of the kubelet's Service, so Casement need not keep a list of its own.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "casement.monitoringMetadata" (list . "casement-windows-exporter" $monitor.labels) | nindent 2 }}
spec:
  namespaceSelector:
    matchNames: [kube-system]
  selector:
    matchLabels:
      k8s-app: kubelet
  {{- /* Before OpenShift 4.21 the CRD lacks this field, and the kubelet's Service has no EndpointSlices of its own. */}}
  {{- if semverCompare ">=1.34.0-0" .Capabilities.KubeVersion.Version }}
  serviceDiscoveryRole: EndpointSlice
  {{- end }}
  attachMetadata:
    node: true
  endpoints:
    - port: https-metrics
      scheme: https
      interval: 30s
      honorLabels: true
      tlsConfig:
        caFile: /etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt
        serverName: casement-windows-exporter.{{ .Release.Namespace }}.svc
      relabelings:
        - {action: keep, sourceLabels: [__meta_kubernetes_node_label_casement_dev_exporter], regex: https}
        - {action: replace, sourceLabels: [__address__], regex: '(.+):\d+', replacement: '${1}:9182', targetLabel: __address__}
        - {action: replace, sourceLabels: [__meta_kubernetes_node_name], targetLabel: instance}
        - {action: replace, replacement: windows-exporter, targetLabel: job}
{{- end }}
{{- end }}
{{- if $monitor.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "casement.metadata" (list . "casement-prometheus" "monitoring") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services, endpoints, pods], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "casement.metadata" (list . "casement-prometheus" "monitoring") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: casement-prometheus}
subjects:
  - {kind: ServiceAccount, name: prometheus-k8s, namespace: openshift-monitoring}
{{- end }}
{{- end }}
