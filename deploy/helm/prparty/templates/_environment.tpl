{{/* A service's variables. All here take (list $ name service). An extraEnv entry replaces one of the chart's. */}}
{{- define "prparty.environment" -}}
{{- $variables := dict -}}
{{- range $name, $value := include "prparty.settings" . | fromYaml -}}
{{- $_ := set $variables $name (dict "name" $name "value" (include "prparty.text" $value)) -}}
{{- end -}}
{{- range $name, $source := include "prparty.secrets" . | fromYaml -}}
{{- $_ := set $variables $name (dict "name" $name "valueFrom" (dict "secretKeyRef" $source)) -}}
{{- end -}}
{{- $extra := (index . 2).extraEnv -}}
{{- range $extra }}{{ $_ := unset $variables .name }}{{ end -}}
{{- range $variables }}
- {{ toJson . }}
{{- end }}
{{- range $extra }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* The variables that hold nothing secret, as YAML. */}}
{{- define "prparty.settings" -}}
{{- $ := index . 0 -}}
{{- $name := index . 1 -}}
{{- $values := $.Values -}}
{{- $store := include "prparty.store" $ -}}
{{- $all := dict
  "PRPARTY_DRAIN_PAUSE" (include "prparty.stopDelay" .)
  "PRPARTY_DRAIN_TIMEOUT" $values.drainSeconds
  "PRPARTY_CLONE_MEGABYTES" $values.git.cloneMegabytes
  "PRPARTY_CLONE_CACHE_MEGABYTES" $values.git.cacheMegabytes
  "PRPARTY_ALLOWED_HOSTS" (join "," $values.git.allowedHosts) -}}

{{- range $role, $prefix := dict "main" "PRPARTY_MODEL" "voice" "PRPARTY_VOICE_MODEL" "fallback" "PRPARTY_FALLBACK_MODEL" -}}
{{- $model := get $values.models $role -}}
{{- $all = merge $all (dict $prefix $model.name (print $prefix "_URL") $model.url (print $prefix "_PROVIDER") $model.provider) -}}
{{- end -}}

{{- if eq $name "gateway" -}}
{{- $all = merge $all (dict
  "PRPARTY_OIDC_ISSUER" $values.auth.oidc.issuer
  "PRPARTY_OIDC_AUDIENCE" $values.auth.oidc.audience
  "PRPARTY_REPOSITORY_GRANTS" (join "," $values.auth.repositoryGrants)
  "PRPARTY_GITHUB_APP_ID" $values.webhooks.github.appId) -}}
{{- with $values.ingress.http.host -}}
{{- $_ := set $all "PRPARTY_PUBLIC_URL" (print "https://" .) -}}
{{- end -}}
{{- if eq $store "postgresql" -}}
{{- $_ := set $all "PRPARTY_DATABASE_URL" (printf "postgresql://prparty@%s/prparty" (include "prparty.host" (list $ "postgresql"))) -}}
{{- else if eq $store "sqlite" -}}
{{- $_ := set $all "PRPARTY_DATABASE_URL" "sqlite:////data/prparty.db" -}}
{{- end -}}
{{- range $other, $_ := omit (include "prparty.services" $ | fromYaml) "gateway" -}}
{{- $_ := set $all (printf "PRPARTY_%s_ADDRESS" (upper $other)) (printf "dns:///%s:50051" (include "prparty.host" (list $ $other))) -}}
{{- end -}}
{{- range $forge, $hook := $values.webhooks -}}
{{- $prefix := print "PRPARTY_" (upper $forge) -}}
{{- $all = merge $all (dict (print $prefix "_URL") $hook.url (print $prefix "_REPOSITORIES") (join "," $hook.repositories)) -}}
{{- end -}}
{{- end -}}

{{- if $values.serviceTls.existingSecret -}}
{{- range $suffix, $file := dict "CERT" "tls.crt" "KEY" "tls.key" "CA" "ca.crt" -}}
{{- $_ := set $all (print "PRPARTY_SERVICE_TLS_" $suffix) (print "/etc/prparty/tls/" $file) -}}
{{- end -}}
{{- end -}}

{{- if $values.extraCa.configMap -}}
{{- range list "SSL_CERT_FILE" "GIT_SSL_CAINFO" "REQUESTS_CA_BUNDLE" "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH" -}}
{{- $_ := set $all . "/etc/prparty/authorities/bundle.crt" -}}
{{- end -}}
{{- end -}}

{{- with $values.proxy.url -}}
{{- $exempt := concat (list "localhost" "127.0.0.1" ".svc" (print "." $values.clusterDomain)) $values.proxy.noProxy | join "," -}}
{{- /* git and gRPC read only the lower-case names, and Python prefers them. */ -}}
{{- $all = merge $all (dict "http_proxy" . "https_proxy" . "no_proxy" $exempt) -}}
{{- end -}}

{{- range $variable, $value := $all }}{{ if not $value }}{{ $_ := unset $all $variable }}{{ end }}{{ end -}}
{{- mergeOverwrite $all $values.settings | toJson -}}
{{- end }}

{{/* The variables that come from Secrets, as YAML. A service gets only those that its own work needs. */}}
{{- define "prparty.secrets" -}}
{{- $ := index . 0 -}}
{{- $name := index . 1 -}}
{{- $values := $.Values -}}
{{- $models := $values.models -}}
{{- $single := eq $values.mode "single" -}}
{{- $auth := include "prparty.authSecret" $ | quote }}
{{- if not $single }}
PRPARTY_SERVICE_TOKEN: {name: {{ $auth }}, key: service-token}
{{- end }}

{{- if eq $name "gateway" }}
PRPARTY_API_TOKENS: {name: {{ $auth }}, key: api-tokens, optional: {{ not (empty $values.auth.oidc.issuer) }}}
{{- if $values.database.existingSecret }}
PRPARTY_DATABASE_URL: {name: {{ quote $values.database.existingSecret }}, key: url}
{{- else if not $single }}
PGPASSWORD: {name: {{ include "prparty.postgresqlSecret" $ | quote }}, key: password}
{{- end }}
{{- range $forge, $hook := $values.webhooks }}
{{- with $hook.existingSecret }}
PRPARTY_{{ upper $forge }}_WEBHOOK_SECRET: {name: {{ quote . }}, key: webhook-secret}
{{- if $hook.appId }}
PRPARTY_{{ upper $forge }}_APP_KEY: {name: {{ quote . }}, key: app-key}
{{- else }}
PRPARTY_{{ upper $forge }}_TOKEN: {name: {{ quote . }}, key: token}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- if and $values.git.existingSecret (or $single (eq $name "context")) }}
PRPARTY_GIT_CREDENTIALS: {name: {{ quote $values.git.existingSecret }}, key: credentials}
{{- end }}

{{- $reasons := or $single (has $name (list "search" "validation" "council")) }}
{{- $speaks := or $single (eq $name "voice") }}
{{- /* A second model with no URL of its own lives on the main model's server, and may use its key. */}}
{{- $voiceBorrows := or (not $models.voice.url) (and $models.fallback.name (not $models.fallback.url)) }}
{{- if and $models.main.existingSecret (or $reasons (and $speaks $voiceBorrows)) }}
PRPARTY_MODEL_KEY: {name: {{ quote $models.main.existingSecret }}, key: key}
{{- end }}
{{- if and $models.voice.existingSecret $speaks }}
PRPARTY_VOICE_MODEL_KEY: {name: {{ quote $models.voice.existingSecret }}, key: key}
{{- end }}
{{- if and $models.fallback.existingSecret (or $reasons $speaks) }}
PRPARTY_FALLBACK_MODEL_KEY: {name: {{ quote $models.fallback.existingSecret }}, key: key}
{{- end }}
{{- end }}

{{/* A pod on SQLite is replaced only once it has stopped, so a delay would be time out of service. */}}
{{- define "prparty.stopDelay" -}}
{{- eq (include "prparty.store" (index . 0)) "sqlite" | ternary 0 (int (index . 2).stopDelaySeconds) -}}
{{- end }}
