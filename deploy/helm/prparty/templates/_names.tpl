{{/* Short enough for the longest suffix, and for the hash in a StatefulSet's labels. */}}
{{- define "prparty.name" -}}
{{- $release := .Release.Name | replace "." "-" -}}
{{- $name := .Values.fullnameOverride | default (contains "prparty" $release | ternary $release (print $release "-prparty")) -}}
{{- if gt (len $name) 40 -}}
{{- $name = printf "%s-%s" (trunc 33 $name) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "prparty.releaseSelector" -}}
app.kubernetes.io/name: prparty
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "prparty.selector" -}}
{{ include "prparty.releaseSelector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* An object's name, namespace and labels. Takes (list $ suffix); the labels come last, so more can follow. */}}
{{- define "prparty.metadata" -}}
{{- $ := first . -}}
name: {{ list (include "prparty.name" $) (last .) | compact | join "-" }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "prparty.releaseSelector" $ | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "prparty.host" -}}
{{- $ := first . -}}
{{ include "prparty.name" $ }}-{{ last . }}.{{ $.Release.Namespace }}.svc.{{ $.Values.clusterDomain }}
{{- end }}

{{- define "prparty.authSecret" -}}
{{ .Values.auth.existingSecret | default (print (include "prparty.name" .) "-auth") }}
{{- end }}

{{- define "prparty.postgresqlSecret" -}}
{{ .Values.postgresql.existingSecret | default (print (include "prparty.name" .) "-postgresql") }}
{{- end }}

{{/* Where reviews are kept: external, postgresql or sqlite. */}}
{{- define "prparty.store" -}}
{{- if .Values.database.existingSecret }}external{{ else if eq .Values.mode "single" }}sqlite{{ else }}postgresql{{ end -}}
{{- end }}

{{/* The services that get a Deployment, each with its defaults filled in, as YAML. */}}
{{- define "prparty.services" -}}
{{- $services := dict -}}
{{- range $name, $own := .Values.services -}}
{{- if or (eq $name "gateway") (eq $.Values.mode "services") -}}
{{- $_ := set $services $name (mergeOverwrite (deepCopy $.Values.serviceDefaults) $own) -}}
{{- end -}}
{{- end -}}
{{- toYaml $services -}}
{{- end }}

{{/* A shell filter that takes the first token from a list of [TEAM:]TOKEN[@LAST-DAY]. */}}
{{- define "prparty.firstToken" -}}
sed -E 's/^ *([^:, ]*:)?([^, ]*).*/\2/; s/@[0-9-]+$//; q'
{{- end }}
