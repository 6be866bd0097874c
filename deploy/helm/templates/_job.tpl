{{/* (list $ name events weight). Under Helm, a Job and its account exist only while the hook runs. */}}
{{- define "casement.hook" -}}
name: {{ index . 1 }}
labels:
  {{- include "casement.labels" (list (first .) "setup") | nindent 2 }}
annotations:
  helm.sh/hook: {{ index . 2 }}
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{/* (list $ name events spec). A Job cannot be changed, so for those who apply the rendered chart its name changes with its spec. */}}
{{- define "casement.job" -}}
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ (first .).Release.Namespace | quote }}
  {{- include "casement.hook" (list (first .) (print (index . 1) "-" (last . | sha256sum | trunc 8)) (index . 2) 0) | nindent 2 }}
    helm.sh/hook-output-log-policy: hook-failed
spec:
  {{- last . | nindent 2 }}
{{- end }}
