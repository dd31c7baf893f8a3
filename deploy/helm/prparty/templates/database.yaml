{{- $store := include "prparty.store" . }}
{{- if eq $store "sqlite" }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "prparty.metadata" (list $ "sqlite") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  {{- include "prparty.volumeClaim" . | nindent 2 }}
{{- else if eq $store "postgresql" }}
{{- $selector := include "prparty.selector" (list $ "postgresql") }}
apiVersion: v1
kind: Service
metadata:
  {{- include "prparty.metadata" (list $ "postgresql") | nindent 2 }}
spec:
  {{- /* A cluster IP, so that no gateway waits for DNS to forget an old pod. */}}
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: postgresql, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "prparty.metadata" (list $ "postgresql") | nindent 2 }}
spec:
  serviceName: {{ include "prparty.name" . }}-postgresql
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  {{- /* Nothing in the pod names a version of the chart, so an upgrade leaves it running. */}}
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
    spec:
      {{- include "prparty.pod" (list $ 999) | nindent 6 }}
      {{- include "prparty.placement" .Values.serviceDefaults | indent 6 }}
      containers:
        - name: postgresql
          {{- include "prparty.container" (list $ .Values.postgresql.image) | nindent 10 }}
          command:
            - sh
            - -euc
            - |
              {{- .Files.Get "start-postgresql.sh" | trim | nindent 14 }}
          env:
            - {name: PGDATA, value: /data/postgresql}
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ include "prparty.postgresqlSecret" . | quote }}, key: password}
          ports:
            - {name: postgresql, containerPort: 5432}
          {{- /* On SIGTERM the server would wait for every gateway to disconnect. */}}
          lifecycle:
            preStop:
              exec:
                command: [pg_ctl, stop, --mode=fast, --no-wait]
          readinessProbe:
            exec:
              command: [pg_isready, --quiet, --username=postgres]
            periodSeconds: 3
            timeoutSeconds: 10
            failureThreshold: 5
          resources: {{ toJson .Values.postgresql.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: sockets, mountPath: /var/run/postgresql}
      volumes:
        - name: sockets
          emptyDir: {sizeLimit: 1Mi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        {{- include "prparty.volumeClaim" . | nindent 8 }}
{{- end }}
