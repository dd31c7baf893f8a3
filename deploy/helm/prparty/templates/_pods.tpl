{{/* What all pods share. Takes (list $ uid). */}}
{{- define "prparty.pod" -}}
{{- $ := first . -}}
automountServiceAccountToken: false
{{- /* The links of a Service called prparty would look like settings. */}}
enableServiceLinks: false
{{- with $.Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  {{- if $.Values.fixedUser }}
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  fsGroupChangePolicy: OnRootMismatch
  {{- end }}
{{- end }}

{{/* What all containers share. Takes (list $ image). */}}
{{- define "prparty.container" -}}
{{- $ := first . -}}
{{- $image := last . -}}
{{- $name := list ($.Values.global.imageRegistry | default $image.registry | trimSuffix "/") $image.repository | compact | join "/" -}}
{{- $version := empty $image.digest | ternary (print ":" (include "prparty.text" ($image.tag | default $.Chart.AppVersion))) (print "@" $image.digest) -}}
image: {{ print $name $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Where a pod may run. Takes a service's values. */}}
{{- define "prparty.placement" -}}
{{- range $field, $value := pick . "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "prparty.volumeClaim" -}}
accessModes: [ReadWriteOnce]
{{- with .Values.database.storage.className }}
storageClassName: {{ . | quote }}
{{- end }}
resources:
  requests:
    storage: {{ .Values.database.storage.size }}
{{- end }}

{{/* A value as text. Helm would print 2000000 as 2e+06. */}}
{{- define "prparty.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end -}}
{{- end }}
