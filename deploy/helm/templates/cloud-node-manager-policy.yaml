{{- if include "casement.openshift" . }}
{{- $metadata := include "casement.roleMetadata" (list . "cloud-node-manager" "cloud-node-manager" "") }}
{{- $path := "files/cloud-node-manager-policy.yaml" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- $metadata | nindent 2 }}
spec:
  {{- .Files.Get $path | required (print "the chart lacks " $path) | replace "NAMESPACE" .Release.Namespace | fromYaml | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- $metadata | nindent 2 }}
spec:
  policyName: casement-cloud-node-manager
  validationActions: [Deny]
{{- end }}
