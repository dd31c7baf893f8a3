apiVersion: v1
kind: Service
metadata:
  {{- include "prparty.metadata" (list $ "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "prparty.selector" (list $ "gateway") | nindent 4 }}
  ports:
    - {name: http, port: 8080, appProtocol: http}
    - {name: grpc, port: 50051, appProtocol: kubernetes.io/h2c}
{{- range $name, $_ := include "prparty.services" . | fromYaml }}
---
{{- /* Headless, because a cluster IP would pin each gRPC channel to one pod. */}}
apiVersion: v1
kind: Service
metadata:
  {{- include "prparty.metadata" (list $ $name) | nindent 2 }}
    app.kubernetes.io/component: {{ $name }}
spec:
  clusterIP: None
  selector:
    {{- include "prparty.selector" (list $ $name) | nindent 4 }}
  ports:
    - {name: metrics, port: 8080}
    - {name: grpc, port: 50051}
{{- end }}
