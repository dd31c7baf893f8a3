# For `promtool test rules`: each alert fires on its fault, and stays silent on the healthy series beside it.
rule_files: [../../deploy/helm/prparty/alerts.yaml]

tests:
  - name: one slow stage
    interval: 1m
    input_series:
      - {series: 'prparty_stage_duration_seconds_bucket{job="prparty", stage="voice", le="20.0"}', values: 0+10x20 200x40}
      - {series: 'prparty_stage_duration_seconds_bucket{job="prparty", stage="voice", le="30.0"}', values: 0+10x60}
      - {series: 'prparty_stage_duration_seconds_bucket{job="prparty", stage="voice", le="+Inf"}', values: 0+10x60}
      - {series: 'prparty_stage_duration_seconds_bucket{job="prparty", stage="rules", le="20.0"}', values: 0+10x60}
      - {series: 'prparty_stage_duration_seconds_bucket{job="prparty", stage="rules", le="30.0"}', values: 0+10x60}
      - {series: 'prparty_stage_duration_seconds_bucket{job="prparty", stage="rules", le="+Inf"}', values: 0+10x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: PrPartyStageSlow, exp_alerts: []}
      - eval_time: 40m
        alertname: PrPartyStageSlow
        exp_alerts:
          - exp_labels: {severity: warning, stage: voice}
            exp_annotations:
              summary: Calls in the voice stage are close to the deadline.
              runbook_url: docs/runbook.md#prpartystageslow

  - name: a service with no replica, but not one that has a replica left
    interval: 1m
    input_series:
      - {series: 'up{job="prparty", component="search", pod="a"}', values: 1x5 0x20}
      - {series: 'up{job="prparty", component="gateway", pod="b"}', values: 0x25}
      - {series: 'up{job="prparty", component="gateway", pod="c"}', values: 1x25}
    promql_expr_test:
      - expr: count by (alertname, component) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PrPartyServiceDown", component="search"}', value: 1}]

  - name: nothing to scrape
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="PrPartyGatewayMissing"}', value: 1}]

  - name: half an hour of callers' own mistakes, then half an hour of failures
    interval: 1m
    input_series:
      - {series: 'up{job="prparty", component="gateway"}', values: 1x60}
      - {series: 'prparty_store_errors_total{job="prparty"}', values: 0x30 1+1x30}
      - {series: 'prparty_runs_interrupted_total{job="prparty"}', values: 0x55 1x5}
      - {series: 'prparty_run_duration_seconds_count{job="prparty", kind="review"}', values: 0+10x60}
      - {series: 'prparty_runs_incomplete_total{job="prparty", kind="review"}', values: 0+1x30 35+5x30}
      - {series: 'prparty_stage_duration_seconds_count{job="prparty", stage="context"}', values: 0+10x60}
      - {series: 'prparty_stage_errors_total{job="prparty", stage="context", code="INVALID_ARGUMENT"}', values: 0+5x60}
      - {series: 'prparty_stage_errors_total{job="prparty", stage="context", code="UNAVAILABLE"}', values: 0x30 2+2x30}
      - {series: 'prparty_model_request_duration_seconds_count{job="prparty", code="OK"}', values: 0+10x60}
      - {series: 'prparty_model_request_duration_seconds_count{job="prparty", code="CANCELLED"}', values: 0+5x60}
      - {series: 'prparty_model_request_duration_seconds_count{job="prparty", code="UNAVAILABLE"}', values: 0x30 9+9x30}
      - {series: 'prparty_requests_total{job="prparty", component="gateway", code="RESOURCE_EXHAUSTED"}', values: 0x5 1x25 2+1x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="PrPartyStoreErrors"}', value: 1}
          - {labels: '{alertname="PrPartyRunsInterrupted"}', value: 1}
          - {labels: '{alertname="PrPartyReviewsIncomplete"}', value: 1}
          - {labels: '{alertname="PrPartyStageErrors"}', value: 1}
          - {labels: '{alertname="PrPartyModelErrors"}', value: 1}
          - {labels: '{alertname="PrPartyRequestsRefused"}', value: 1}
