{{- if .Values.defaultPool.create }}
{{- $spec := deepCopy (.Values.defaultPool.spec | default dict) }}
{{- with .Values.openshift.wmcoImage }}
  {{- $spec = merge $spec (dict "payload" (dict "wmco" (print "file:///wmco/" (include "casement.wmcoID" .)))) }}
{{- end }}
{{- if and (include "casement.openshift" .) .Values.openshift.exporter }}
  {{- $spec = merge $spec (dict "exporter" (dict "tlsSecret" "casement-windows-exporter-tls")) }}
{{- end }}
{{- /* Any --set makes helm upgrade forget the other values, and an emptied pool would drain every node. */}}
{{- if and .Release.IsUpgrade (not .Values.defaultPool.spec) (.Capabilities.APIVersions.Has "casement.dev/v1alpha1/WindowsPool") }}
  {{- range dig "metadata" "managedFields" list (lookup "casement.dev/v1alpha1" "WindowsPool" "" "default") }}
    {{- if and (hasPrefix "helm" .manager) (eq .operation "Apply") }}
      {{- range $key, $_ := dig "fieldsV1" "f:spec" dict . }}
        {{- $field := trimPrefix "f:" $key }}
        {{- if not (or (eq $field ".") (hasKey $spec $field) (and (eq $field "exporter") (not $.Values.openshift.exporter))) }}
          {{- fail (print "this upgrade has no defaultPool.spec, and would take spec." $field " off the pool default; "
            "pass your values or --reset-then-reuse-values, or to mean it, --set defaultPool.spec.sshPort=22") }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: default
  labels:
    {{- include "casement.labels" (list . "pool") | nindent 4 }}
  annotations:
    {{- include "casement.keep" . | nindent 4 }}
{{- with $spec }}
spec:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
