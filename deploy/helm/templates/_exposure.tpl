{{/* Takes nats.external. The services check this too, but only after an upgrade has replaced the ones that worked. */}}
{{- define "casement.requireNATSTLS" -}}
{{- if not (or .caConfigMap .insecurePlaintext) }}
  {{- range splitList "," .url | compact }}
    {{- if not (regexMatch `^(tls://.*|nats://(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?)$` .) }}
      {{- fail (printf "nats.external.url: %s would carry passwords and join tokens in plain text; write tls://, or set nats.external.insecurePlaintext" .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* (list key values) of a service. Viewers can read its pods' arguments and variables. */}}
{{- define "casement.refuseCredentials" -}}
{{- $texts := (last .).extraArgs | default list }}
{{- range (last .).env }}{{ $texts = append $texts (print .name "=" (.value | default "")) }}{{ end }}
{{- range $texts }}
  {{- /* $(NAME) stands for another variable, which may come from a Secret. */}}
  {{- if regexMatch `(?i)(://[^/]*|^(https?|all)_proxy=.*)[^:/]@` (regexReplaceAll `\$\(\w+\)` . "") }}
    {{- fail (printf "%s: %s has credentials in a URL, where viewers could read them; set it in env, with valueFrom.secretKeyRef" (first $) (splitList "=" . | first)) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A JSON list of the namespaces that may scrape metrics. It is empty if the values name the peers. */}}
{{- define "casement.monitoringNamespaces" -}}
{{- $found := list }}
{{- if .Values.networkPolicy.metricsFrom }}
{{- else if include "casement.openshift" . }}
  {{- $found = list "openshift-monitoring" "openshift-user-workload-monitoring" }}
{{- else }}
  {{- range $kind, $version := dict "Prometheus" "monitoring.coreos.com/v1" "PrometheusAgent" "monitoring.coreos.com/v1alpha1" }}
    {{- if $.Capabilities.APIVersions.Has (print $version "/" $kind) }}
      {{- range (lookup $version $kind "" "").items }}{{ $found = append $found .metadata.namespace }}{{ end }}
    {{- end }}
  {{- end }}
  {{- $found = $found | uniq | sortAlpha | default (list "monitoring") }}
{{- end }}
{{- toJson $found }}
{{- end }}
