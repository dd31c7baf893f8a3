{{- /* Combinations of values that the schema cannot judge, or only with an obscure message. */}}
{{- $store := include "prparty.store" . }}
{{- $gateway := (include "prparty.services" . | fromYaml).gateway }}

{{- if .Values.requireExistingSecrets }}
{{- if not .Values.auth.existingSecret }}
{{- fail "set auth.existingSecret to a Secret with the keys api-tokens and service-token (requireExistingSecrets is on)" }}
{{- end }}
{{- if and (eq $store "postgresql") (not .Values.postgresql.existingSecret) }}
{{- fail "set database.existingSecret to a Secret with the key url (requireExistingSecrets is on)" }}
{{- end }}
{{- end }}

{{- if and (eq $store "sqlite") (or (gt (int $gateway.replicas) 1) $gateway.autoscaling.enabled) }}
{{- fail "SQLite serves one replica: set database.existingSecret to run more in single mode" }}
{{- end }}

{{- range $name, $_ := .Values.settings }}
{{- if regexMatch "_(KEY|TOKENS?|SECRET|CREDENTIALS|DATABASE_URL|HEADERS)$" $name }}
{{- fail (printf "settings.%s would show a secret in every pod: use an existingSecret value, or extraEnv with valueFrom" $name) }}
{{- end }}
{{- end }}

{{- if and .Values.monitoring.serviceMonitor.enabled .Values.networkPolicy.enabled (not .Values.networkPolicy.metricsFrom) }}
{{- fail "set networkPolicy.metricsFrom to where Prometheus runs, or the policies will block its scrapes" }}
{{- end }}

{{- if and .Values.webhooks.gitea.existingSecret (not .Values.webhooks.gitea.url) }}
{{- fail "set webhooks.gitea.url to the forge's address" }}
{{- end }}

{{- if ne (empty .Values.auth.oidc.issuer) (empty .Values.auth.oidc.audience) }}
{{- fail "set auth.oidc.issuer and auth.oidc.audience together" }}
{{- end }}

{{- range $role, $model := .Values.models }}
{{- if and (or $model.url $model.existingSecret) (not $model.name) }}
{{- fail (printf "set models.%s.name to the model that the server offers" $role) }}
{{- end }}
{{- end }}
