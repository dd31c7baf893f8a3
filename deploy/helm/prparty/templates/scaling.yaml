{{- range $name, $service := include "prparty.services" . | fromYaml }}
{{- if $.Values.disruptionBudgets.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "prparty.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- /* Unlike minAvailable, this never blocks the drain of a node that holds the only replica. */}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "prparty.selector" (list $ $name) | nindent 6 }}
{{- end }}
{{- if $service.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "prparty.metadata" (list $ $name) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "prparty.name" $ }}-{{ $name }}}
  minReplicas: {{ int $service.autoscaling.minReplicas }}
  maxReplicas: {{ int $service.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: {{ quote $service.autoscaling.averageCpu }}}
{{- end }}
{{- end }}
