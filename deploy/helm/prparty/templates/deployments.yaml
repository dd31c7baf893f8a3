{{- $sqlite := eq (include "prparty.store" .) "sqlite" }}
{{- $mutualTls := .Values.serviceTls.existingSecret }}
{{- range $name, $service := include "prparty.services" . | fromYaml }}
{{- $selector := include "prparty.selector" (list $ $name) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "prparty.metadata" (list $ $name) | nindent 2 }}
    app.kubernetes.io/component: {{ $name }}
spec:
  {{- if not $service.autoscaling.enabled }}
  replicas: {{ int $service.replicas }}
  {{- end }}
  revisionHistoryLimit: 3
  strategy:
    {{- if $sqlite }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
    {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (fromYaml $selector) $service.podLabels | toJson }}
      {{- with $service.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "prparty.pod" (list $ 10001) | nindent 6 }}
      {{- include "prparty.placement" $service | indent 6 }}
      terminationGracePeriodSeconds: {{ add (include "prparty.stopDelay" (list $ $name $service)) $.Values.drainSeconds 10 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ fromYaml $selector | toJson }}
        {{- end }}
      {{- if $.Values.extraCa.configMap }}
      initContainers:
        - name: authorities
          {{- include "prparty.container" (list $ $.Values.image) | nindent 10 }}
          command: [sh, -ec, cat /etc/ssl/certs/ca-certificates.crt /extra/ca.crt > /authorities/bundle.crt]
          resources: {{ toJson $service.resources }}
          volumeMounts:
            - {name: extra-ca, mountPath: /extra}
            - {name: authorities, mountPath: /authorities}
      {{- end }}
      containers:
        - name: {{ $name }}
          {{- include "prparty.container" (list $ $.Values.image) | nindent 10 }}
          args:
            - serve
            - --target={{ eq $.Values.mode "single" | ternary "all" $name }}
            - --grpc={{ $.Values.listenAddress }}:50051
            - --http={{ $.Values.listenAddress }}:8080
          env:
            {{- include "prparty.environment" (list $ $name $service) | indent 12 }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
          {{- /* The kubelet's gRPC probe speaks no TLS. */}}
          {{- $check := and $mutualTls (ne $name "gateway") | empty | ternary "grpc: {port: 50051}" "httpGet: {path: /healthz, port: http}" }}
          startupProbe:
            {{ $check }}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          {{- /* Analysis shares the interpreter with the health service, so a busy pod answers late. */}}
          readinessProbe:
            {{ $check }}
            periodSeconds: 10
            timeoutSeconds: 10
          livenessProbe:
            {{ $check }}
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 6
          resources: {{ toJson $service.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: home, mountPath: /var/lib/prparty}
            {{- if $sqlite }}
            - {name: data, mountPath: /data}
            {{- end }}
            {{- if $mutualTls }}
            - {name: tls, mountPath: /etc/prparty/tls, readOnly: true}
            {{- end }}
            {{- if $.Values.extraCa.configMap }}
            - {name: authorities, mountPath: /etc/prparty/authorities, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 2Gi}
        - name: home
          {{- /* Passing the limit evicts the pod, and the cache is trimmed only after a fetch. */}}
          emptyDir: {sizeLimit: {{ mul 2 $.Values.git.cloneMegabytes | add $.Values.git.cacheMegabytes }}Mi}
        {{- if $sqlite }}
        - name: data
          persistentVolumeClaim: {claimName: {{ include "prparty.name" $ }}-sqlite}
        {{- end }}
        {{- if $mutualTls }}
        - name: tls
          secret: {secretName: {{ quote $mutualTls }}}
        {{- end }}
        {{- with $.Values.extraCa.configMap }}
        - name: extra-ca
          configMap:
            name: {{ quote . }}
            items: [{key: {{ quote $.Values.extraCa.key }}, path: ca.crt}]
        - name: authorities
          emptyDir: {sizeLimit: 16Mi}
        {{- end }}
{{- end }}
