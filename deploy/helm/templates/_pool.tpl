{{/* The manifest of the pool default. */}}
{{- define "casement.defaultPool" -}}
{{- $spec := deepCopy (.Values.defaultPool.spec | default dict) }}
{{- with .Values.openshift.wmcoImage }}
  {{- $spec = merge $spec (dict "payload" (dict "wmco" (print "file:///wmco/" (include "casement.wmcoID" .)))) }}
{{- end }}
{{- if and (include "casement.openshift" .) .Values.openshift.exporter }}
  {{- $spec = merge $spec (dict "exporter" (dict "tlsSecret" "casement-windows-exporter-tls")) }}
{{- end -}}
apiVersion: casement.dev/v1alpha1
kind: WindowsPool
metadata:
  name: default
  labels:
    {{- include "casement.labels" (list . "pool") | nindent 4 }}
  annotations:
    {{- include "casement.keep" . | nindent 4 }}
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    meta.helm.sh/release-name: {{ quote .Release.Name }}
    meta.helm.sh/release-namespace: {{ quote .Release.Namespace }}
{{- with $spec }}
spec:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The pool default as the cluster has it, in JSON. It is empty if there is no such pool, or no cluster. */}}
{{- define "casement.livePool" -}}
{{- if .Capabilities.APIVersions.Has "casement.dev/v1alpha1/WindowsPool" }}
  {{- lookup "casement.dev/v1alpha1" "WindowsPool" "" "default" | toJson }}
{{- else }}{}{{ end }}
{{- end }}

{{/* (list $ spec). Any --set makes helm upgrade forget the other values, and an emptied pool would drain every node. */}}
{{- define "casement.refuseEmptiedPool" -}}
{{- $ := first . }}
{{- $spec := last . }}
{{- if and $.Release.IsUpgrade (not $.Values.defaultPool.spec) }}
  {{- range dig "metadata" "managedFields" list (include "casement.livePool" $ | fromJson) }}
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
{{- end }}

{{/* (list $ spec). The API server would refuse a new URL with credentials, but only once the pool's ConfigMap had shown it. */}}
{{- define "casement.refusePoolCredentials" -}}
{{- $ := first . }}
{{- $spec := last . }}
{{- range $field, $pattern := dict "proxy" `"[^"]*@[^"]*"` "payload" `"https?://([^/"]*@|[^"]*\?)[^"]*"` }}
  {{- range regexFindAll $pattern (get $spec $field | toJson) -1 }}
    {{- $harmless := regexMatch `^"[^@?]*\?((raw|download|inline|ref|alt|format|version)(=[^&"]*)?[&"])+$` (replace `\u0026` "&" .) }}
    {{- if not (or $harmless (contains . (include "casement.livePool" $))) }}
      {{- fail (printf "defaultPool.spec.%s has credentials in a URL, where viewers could read them; put them in a Secret that the pool names" $field) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
