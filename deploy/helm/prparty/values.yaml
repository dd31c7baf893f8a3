# These defaults give a working, authenticated system for a trial. values-production.yaml goes on from here.

# `services` runs a Deployment for each of the eight. `single` runs them all in the gateway's pod.
mode: services

image:
  registry: ""
  repository: prparty
  tag: "" # the chart's appVersion
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: [] # names

global:
  imageRegistry: "" # replaces the registry of every image

fullnameOverride: ""
clusterDomain: cluster.local
listenAddress: 0.0.0.0 # "[::]" where pods have IPv6 addresses

# Refuses to generate a Secret. Set it under a tool that only renders the chart, such as Argo CD:
# there, generated values would change with every sync.
requireExistingSecrets: false

auth:
  # Keys: `api-tokens` ("TEAM:TOKEN,..."; optional with OIDC) and `service-token`. Generated if empty.
  existingSecret: ""
  oidc:
    issuer: ""
    audience: ""
  # The repositories that each team may have cloned, such as web=github.com/acme/*.
  repositoryGrants: []

# Mutual TLS between the gateway and the others. Keys: tls.crt, tls.key and ca.crt. The certificate is both
# a server's and a client's, for *.NAMESPACE.svc.cluster.local.
serviceTls:
  existingSecret: ""

database:
  # Key: `url` (postgresql://USER:PASSWORD@HOST/NAME). If empty, the chart runs PostgreSQL, or in single mode
  # uses SQLite, on a volume that outlives the release.
  existingSecret: ""
  storage:
    size: 8Gi
    className: "" # the cluster's default

# The bundled server: one replica, no backups.
postgresql:
  image:
    registry: ""
    repository: postgres
    tag: "17" # the volume cannot be opened by another major version
    digest: ""
    pullPolicy: IfNotPresent
  existingSecret: "" # key: `password`. Generated if empty.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

# With no model, the rules review alone and no code leaves the cluster. Each Secret has the key `key`.
models:
  main: {name: "", url: "", provider: "", existingSecret: ""}
  voice: {name: "", url: "", provider: "", existingSecret: ""}
  fallback: {name: "", url: "", provider: "", existingSecret: ""}

git:
  allowedHosts: [] # such as github.com; with none, a caller can have nothing cloned
  existingSecret: "" # key: `credentials` ("HOST=TOKEN,...")
  cloneMegabytes: 2048
  cacheMegabytes: 10240

# A Secret switches a forge's webhook on. Keys: `webhook-secret`, and `token` or, with appId, `app-key`.
webhooks:
  github: {existingSecret: "", url: "", repositories: [], appId: ""}
  gitlab: {existingSecret: "", url: "", repositories: []}
  gitea: {existingSecret: "", url: "", repositories: []}

# Variables for every service, such as PRPARTY_RETENTION_DAYS or OTEL_EXPORTER_OTLP_ENDPOINT. No secrets.
settings: {}

# Authorities to trust beside the public ones, for git hosts, models, the OIDC issuer and the collector.
extraCa:
  configMap: ""
  key: ca.crt

proxy:
  url: ""
  noProxy: [] # the cluster's own names are always exempt

# Time for reviews under way to end, once a pod has stopped taking new ones.
drainSeconds: 60

# What every service gets, unless its entry under `services` says otherwise.
serviceDefaults:
  replicas: 1
  # How long a stopping pod still takes calls. The gateway finds pods by DNS, which many clusters cache for 30 s.
  stopDelaySeconds: 35
  # docs/deployment.md has the measurements. CPU has no limit: throttling would only make reviews late.
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 1Gi}
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    # An amount, since a share of these small requests would scale an idle service. A pod can use about one core.
    averageCpu: 500m
  extraEnv: [] # as in a container, so valueFrom works
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

services:
  gateway:
    stopDelaySeconds: 10 # for load balancers
    resources:
      requests: {cpu: 100m, memory: 192Mi}
      limits: {memory: 4Gi} # in single mode it does the work of all
  context:
    resources:
      requests: {cpu: 50m, memory: 96Mi}
      limits: {memory: 2Gi}
  search:
    resources:
      requests: {cpu: 100m, memory: 128Mi}
      limits: {memory: 3Gi}
  validation: {}
  classification: {}
  voice: {}
  scoring: {}
  council:
    resources:
      requests: {cpu: 20m, memory: 96Mi}
      limits: {memory: 2Gi}

# Sets the user, group and volume owner. Turn it off where the platform assigns them, as OpenShift does.
fixedUser: true

service:
  type: ClusterIP
  annotations: {}

# The controller must pass bodies of 64 MiB, and neither buffer nor cut a stream.
ingress:
  className: ""
  http: {host: "", tlsSecret: "", annotations: {}} # a host switches it on
  grpc: {host: "", tlsSecret: "", annotations: {}}

networkPolicy:
  enabled: true
  gatewayFrom: [] # peers that may reach the gateway; empty allows all
  metricsFrom: [] # peers that may read every service's /metrics
  egress: [] # if set, pods reach only DNS, each other and what these rules allow

disruptionBudgets:
  enabled: true

monitoring:
  labels: {} # those by which the Prometheus Operator selects
  serviceMonitor:
    enabled: false
    interval: 15s
  alerts:
    enabled: false
    slowStageSeconds: 20 # raise it with PRPARTY_DEADLINE
    runbookUrl: docs/runbook.md
  dashboards:
    enabled: false
    labels: {grafana_dashboard: "1"}
