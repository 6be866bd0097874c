{{- if .Values.defaultPool.create }}
{{- $pool := include "casement.defaultPool" . }}
{{- $spec := (fromYaml $pool).spec | default dict }}
{{- include "casement.refuseEmptiedPool" (list . $spec) }}
{{- include "casement.refusePoolCredentials" (list . $spec) }}
{{- /* Not a hook, as its Job is, since GitOps tools do not compare hooks and would miss an edit. */}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "casement.metadata" (list . "casement-default-pool" "pool") | nindent 2 }}
data:
  pool.yaml: |
    {{- $pool | nindent 4 }}
{{- end }}
