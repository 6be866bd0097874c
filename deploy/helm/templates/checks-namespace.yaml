{{- /* It is kept, since a namespace that is still being deleted would fail the next install. */}}
{{- $namespace := .Files.Get "files/checks-namespace.yaml" | required "the chart lacks files/checks-namespace.yaml" | fromYaml }}
{{- $labels := include "casement.labels" (list . "checks") | fromYaml }}
{{- $annotations := include "casement.keep" . | fromYaml }}
{{ merge $namespace (dict "metadata" (dict "labels" $labels "annotations" $annotations)) | toYaml }}
