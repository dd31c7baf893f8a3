# Needs the Prometheus Operator, metrics-server, and two Secrets of yours:
#
#   helm upgrade --install prparty deploy/helm/prparty -f deploy/helm/prparty/values-production.yaml \
#     --set image.repository=... --set auth.existingSecret=... --set database.existingSecret=...

requireExistingSecrets: true

serviceDefaults:
  replicas: 2

services:
  gateway:
    autoscaling: {enabled: true}
    resources:
      requests: {cpu: 500m, memory: 512Mi}
  context:
    autoscaling: {enabled: true}
    resources:
      requests: {cpu: 250m, memory: 512Mi}
  search:
    autoscaling: {enabled: true}
    resources:
      requests: {cpu: 500m, memory: 512Mi}

networkPolicy:
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

monitoring:
  serviceMonitor: {enabled: true}
  alerts: {enabled: true}
  dashboards: {enabled: true}
