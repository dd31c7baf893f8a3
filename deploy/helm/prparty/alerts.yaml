groups:
  - name: prparty
    rules:
      - alert: PrPartyServiceDown
        expr: max by (namespace, component) (up{job="prparty"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.component }} answers.
          runbook_url: docs/runbook.md#prpartyservicedown

      - alert: PrPartyGatewayMissing
        expr: absent(up{job="prparty", component="gateway"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus finds no gateway to scrape.
          runbook_url: docs/runbook.md#prpartygatewaymissing

      - alert: PrPartyStoreErrors
        expr: sum by (namespace) (rate(prparty_store_errors_total{job="prparty"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The gateway's database transactions are failing.
          runbook_url: docs/runbook.md#prpartystoreerrors

      - alert: PrPartyReviewsIncomplete
        expr: |
          sum by (namespace) (increase(prparty_runs_incomplete_total{job="prparty", kind="review"}[30m])) > 3
          and
          sum by (namespace) (increase(prparty_runs_incomplete_total{job="prparty", kind="review"}[30m]))
            / sum by (namespace) (increase(prparty_run_duration_seconds_count{job="prparty", kind="review"}[30m])) > 0.2
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: More than a fifth of reviews are incomplete, so they cannot approve.
          runbook_url: docs/runbook.md#prpartyreviewsincomplete

      - alert: PrPartyStageSlow
        expr: |
          histogram_quantile(0.95,
            sum by (namespace, stage, le) (rate(prparty_stage_duration_seconds_bucket{job="prparty"}[10m]))
          ) > 20 # slowStageSeconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls in the {{ $labels.stage }} stage are close to the deadline.
          runbook_url: docs/runbook.md#prpartystageslow

      - alert: PrPartyStageErrors
        expr: |
          sum by (namespace, stage) (rate(prparty_stage_errors_total{job="prparty", code=~"UNAVAILABLE|DEADLINE_EXCEEDED|INTERNAL"}[10m]))
            / sum by (namespace, stage) (rate(prparty_stage_duration_seconds_count{job="prparty"}[10m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of calls in the {{ $labels.stage }} stage fail.
          runbook_url: docs/runbook.md#prpartystageerrors

      - alert: PrPartyModelErrors
        expr: |
          sum by (namespace, model) (rate(prparty_model_request_duration_seconds_count{job="prparty", code!~"OK|CANCELLED"}[10m]))
            / sum by (namespace, model) (rate(prparty_model_request_duration_seconds_count{job="prparty"}[10m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than a fifth of requests to {{ $labels.model }} fail.
          runbook_url: docs/runbook.md#prpartymodelerrors

      - alert: PrPartyRequestsRefused
        expr: sum by (namespace) (rate(prparty_requests_total{job="prparty", component="gateway", code="RESOURCE_EXHAUSTED"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The gateway keeps refusing requests that are past a limit.
          runbook_url: docs/runbook.md#prpartyrequestsrefused

      - alert: PrPartyRunsInterrupted
        expr: sum by (namespace) (increase(prparty_runs_interrupted_total{job="prparty"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A gateway stopped or failed with runs under way.
          runbook_url: docs/runbook.md#prpartyrunsinterrupted
