{{- /* Listed one by one to leave out /metrics, which needs no token. */}}
{{- $paths := dict
  "http" (dict "Exact" (list "/" "/healthz") "Prefix" (list "/v1" "/webhooks" "/static" "/demos" "/reviews" "/evaluations") "ImplementationSpecific" (list "/openapi.json"))
  "grpc" (dict "Prefix" (list "/")) }}
{{- range $port, $ingress := pick .Values.ingress "http" "grpc" }}
{{- if $ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "prparty.metadata" (list $ $port) | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- /* Always TLS, since tokens and code pass here. With no Secret, the controller uses its own certificate. */}}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          {{- range $type, $list := get $paths $port }}
          {{- range $list }}
          - path: {{ . }}
            pathType: {{ $type }}
            backend:
              service: {name: {{ include "prparty.name" $ }}, port: {name: {{ $port }}}}
          {{- end }}
          {{- end }}
{{- end }}
{{- end }}
