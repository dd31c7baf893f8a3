{{- /* A Secret of random values. Those already in the cluster stay. Takes (list $ suffix keys). */}}
{{- define "prparty.generatedSecret" -}}
{{- $ := index . 0 -}}
{{- $existing := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s" (include "prparty.name" $) (index . 1)) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "prparty.metadata" (list $ (index . 1)) | nindent 2 }}
  annotations:
    {{- /* The stored reviews outlive the release, and so must what opens them. */}}
    helm.sh/resource-policy: keep
data:
  {{- range index . 2 }}
  {{ . }}: {{ dig "data" . "" $existing | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}

{{- if not .Values.auth.existingSecret }}
---
{{ include "prparty.generatedSecret" (list $ "auth" (list "api-tokens" "service-token")) }}
{{- end }}
{{- if and (eq (include "prparty.store" .) "postgresql") (not .Values.postgresql.existingSecret) }}
---
{{ include "prparty.generatedSecret" (list $ "postgresql" (list "password")) }}
{{- end }}
