{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $release := include "prparty.releaseSelector" . | fromYaml | toJson }}
{{- $gateway := include "prparty.selector" (list $ "gateway") | fromYaml | toJson }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "prparty.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ $release }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{ $gateway }}
      ports: [{port: 50051}, {port: 5432}]
    {{- with $policy.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{port: 8080}]
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - to:
        - podSelector:
            matchLabels: {{ $release }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "prparty.metadata" (list $ "gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ $gateway }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080}, {port: 50051}]
      {{- with $policy.gatewayFrom }}
      from:
        - podSelector:
            matchLabels: {{ include "prparty.selector" (list $ "test") | fromYaml | toJson }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
