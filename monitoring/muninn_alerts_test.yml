# promtool test rules monitoring/muninn_alerts_test.yml
rule_files: [muninn_alerts.yml]
evaluation_interval: 1m

tests:
  - name: one node is enough, and a target that vanishes is down
    interval: 1m
    input_series:
      - series: 'up{job="muninn", instance="a"}'
        values: 1x4 0x10 stale
      - series: 'up{job="muninn", instance="b"}'
        values: 1x9 stale
    alert_rule_test:
      - {eval_time: 8m, alertname: MuninnDown, exp_alerts: []}
      - eval_time: 12m
        alertname: MuninnDown
        exp_alerts: &MuninnDown
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No node answers Prometheus.
              runbook: docs/runbook.md#muninndown
      - {eval_time: 30m, alertname: MuninnDown, exp_alerts: *MuninnDown}

  - name: a restart is no outage
    interval: 1m
    input_series:
      - series: 'up{job="muninn", instance="a"}'
        values: 1 0x20
      - series: 'up{job="muninn", instance="b"}'
        values: 1 0 0 1x20
    alert_rule_test:
      - {eval_time: 2m, alertname: MuninnNodeDown, exp_alerts: []}
      - eval_time: 7m
        alertname: MuninnNodeDown
        exp_alerts:
          - exp_labels: {severity: warning, job: muninn, instance: a}
            exp_annotations:
              summary: a does not answer Prometheus.
              runbook: docs/runbook.md#muninnnodedown

  - name: one failed check is no outage
    interval: 1m
    input_series:
      - series: 'muninn_store_up{instance="a"}'
        values: 1 0x10
      - series: 'muninn_store_up{instance="b"}'
        values: 1 0 1x10
    alert_rule_test:
      - {eval_time: 1m, alertname: MuninnStoreDown, exp_alerts: []}
      - eval_time: 3m
        alertname: MuninnStoreDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a cannot use the store.
              runbook: docs/runbook.md#muninnstoredown

  - name: a worker that is replaced is not missed
    interval: 1m
    input_series:
      - series: 'muninn_workers{instance="a"}'
        values: 4 3x20
      - series: 'muninn_workers{instance="b"}'
        values: 4 3 4x20
    alert_rule_test:
      - {eval_time: 1m, alertname: MuninnWorkerMissing, exp_alerts: []}
      - eval_time: 7m
        alertname: MuninnWorkerMissing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a has fewer workers than it had.
              runbook: docs/runbook.md#muninnworkermissing

  - name: one stall is not saturation
    interval: 1m
    input_series:
      - series: 'muninn_event_loop_lag_seconds{instance="a"}'
        values: 0.2x20
      - series: 'muninn_event_loop_lag_seconds{instance="b"}'
        values: 2 0.001x20
    alert_rule_test:
      - {eval_time: 4m, alertname: MuninnSaturated, exp_alerts: []}
      - eval_time: 12m
        alertname: MuninnSaturated
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a is short of processor time.
              runbook: docs/runbook.md#muninnsaturated

  - name: the first failure counts, and so does a later one
    interval: 1m
    input_series:
      - series: 'muninn_config_reloads_total{instance="a", result="failed"}'
        values: _x5 1x29 2x10
      - series: 'muninn_config_reloads_total{instance="a", result="ok"}'
        values: 1x50
      - series: 'muninn_config_reloads_total{instance="b", result="ok"}'
        values: 1+1x50
    alert_rule_test:
      - {eval_time: 4m, alertname: MuninnReloadFailed, exp_alerts: []}
      - eval_time: 6m
        alertname: MuninnReloadFailed
        exp_alerts: &MuninnReloadFailed
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a refused its new settings, and would not start with them.
              runbook: docs/runbook.md#muninnreloadfailed
      - {eval_time: 30m, alertname: MuninnReloadFailed, exp_alerts: []}
      - {eval_time: 37m, alertname: MuninnReloadFailed, exp_alerts: *MuninnReloadFailed}

  - name: the first damage counts, and so does later damage
    interval: 1m
    input_series:
      - series: 'muninn_requests_total{instance="a", code="damaged"}'
        values: _x5 1x29 2x10
      - series: 'muninn_requests_total{instance="a", code="ok"}'
        values: 0+60x50
    alert_rule_test:
      - {eval_time: 4m, alertname: MuninnDamagedData, exp_alerts: []}
      - eval_time: 6m
        alertname: MuninnDamagedData
        exp_alerts: &MuninnDamagedData
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a found damage in the store.
              runbook: docs/runbook.md#muninndamageddata
      - {eval_time: 30m, alertname: MuninnDamagedData, exp_alerts: []}
      - {eval_time: 37m, alertname: MuninnDamagedData, exp_alerts: *MuninnDamagedData}

  - name: refused clients neither cause it nor hide it
    interval: 1m
    input_series:
      - series: 'muninn_requests_total{instance="a", code="ok"}'
        values: 0+95x20
      - series: 'muninn_requests_total{instance="a", code="unavailable"}'
        values: 0+5x20
      - series: 'muninn_requests_total{instance="a", code="rate_limited"}'
        values: 0+9000x20
      - series: 'muninn_requests_total{instance="b", code="ok"}'
        values: 0+99x20
      - series: 'muninn_requests_total{instance="b", code="internal"}'
        values: 0+1x20
      - series: 'muninn_requests_total{instance="b", code="invalid_input"}'
        values: 0+50x20
    alert_rule_test:
      - {eval_time: 3m, alertname: MuninnErrors, exp_alerts: []}
      - eval_time: 10m
        alertname: MuninnErrors
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: a fails over 2% of requests.
              runbook: docs/runbook.md#muninnerrors

  - name: shedding goes by its share
    interval: 1m
    input_series:
      - series: 'muninn_requests_total{instance="a", code="ok"}'
        values: 0+98x20
      - series: 'muninn_requests_total{instance="a", code="overloaded"}'
        values: 0+2x20
      - series: 'muninn_requests_total{instance="b", code="ok"}'
        values: 0+1000x20
      - series: 'muninn_requests_total{instance="b", code="overloaded"}'
        values: 0+2x20
    alert_rule_test:
      - {eval_time: 3m, alertname: MuninnOverloaded, exp_alerts: []}
      - eval_time: 10m
        alertname: MuninnOverloaded
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a sheds over 1% of requests.
              runbook: docs/runbook.md#muninnoverloaded

  - name: a slow export is no slow recall
    interval: 1m
    input_series:
      - series: 'muninn_request_seconds_bucket{instance="a", route="Retrieve", le="0.25"}'
        values: 0+90x20
      - series: 'muninn_request_seconds_bucket{instance="a", route="Retrieve", le="1.0"}'
        values: 0+100x20
      - series: 'muninn_request_seconds_bucket{instance="a", route="Retrieve", le="+Inf"}'
        values: 0+100x20
      - series: 'muninn_request_seconds_bucket{instance="b", route="Retrieve", le="0.25"}'
        values: 0+100x20
      - series: 'muninn_request_seconds_bucket{instance="b", route="Retrieve", le="1.0"}'
        values: 0+100x20
      - series: 'muninn_request_seconds_bucket{instance="b", route="Retrieve", le="+Inf"}'
        values: 0+100x20
      - series: 'muninn_request_seconds_bucket{instance="b", route="/api/v1/call/export", le="0.25"}'
        values: 0x20
      - series: 'muninn_request_seconds_bucket{instance="b", route="/api/v1/call/export", le="1.0"}'
        values: 0+100x20
      - series: 'muninn_request_seconds_bucket{instance="b", route="/api/v1/call/export", le="+Inf"}'
        values: 0+100x20
    alert_rule_test:
      - {eval_time: 5m, alertname: MuninnSlowRecall, exp_alerts: []}
      - eval_time: 15m
        alertname: MuninnSlowRecall
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a takes over 250 ms for one recall in twenty.
              runbook: docs/runbook.md#muninnslowrecall

  - name: the nodes are added up
    interval: 1m
    input_series:
      - series: 'muninn_requests_total{instance="a", code="rate_limited"}'
        values: 0+45x30
      - series: 'muninn_requests_total{instance="b", code="rate_limited"}'
        values: 0+45x30
    alert_rule_test:
      - {eval_time: 10m, alertname: MuninnRateLimited, exp_alerts: []}
      - eval_time: 25m
        alertname: MuninnRateLimited
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A client keeps going over a rate limit.
              runbook: docs/runbook.md#muninnratelimited

  - name: both kinds of refusal are added up
    interval: 1m
    input_series:
      - series: 'muninn_requests_total{instance="a", code="unauthenticated"}'
        values: 0+45x30
      - series: 'muninn_requests_total{instance="b", code="forbidden"}'
        values: 0+45x30
    alert_rule_test:
      - {eval_time: 5m, alertname: MuninnRefusedKeys, exp_alerts: []}
      - eval_time: 20m
        alertname: MuninnRefusedKeys
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Requests keep coming with no valid key, or for what their key does not allow.
              runbook: docs/runbook.md#muninnrefusedkeys

  - name: a service that restarts is not down
    interval: 1m
    input_series:
      - series: 'muninn_service_down{instance="a", service="redis"}'
        values: 0 1x10
      - series: 'muninn_service_down{instance="a", service="qdrant"}'
        values: 0 1 0x10
    alert_rule_test:
      - {eval_time: 2m, alertname: MuninnServiceDown, exp_alerts: []}
      - eval_time: 4m
        alertname: MuninnServiceDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, service: redis}
            exp_annotations:
              summary: a cannot use redis.
              runbook: docs/runbook.md#muninnservicedown

  - name: a moment of degraded recalls is no outage
    interval: 1m
    input_series:
      - series: 'muninn_degraded_recalls_total{instance="a"}'
        values: 0+3x20
      - series: 'muninn_degraded_recalls_total{instance="b"}'
        values: 0 50x20
    alert_rule_test:
      - {eval_time: 5m, alertname: MuninnDegradedRecall, exp_alerts: []}
      - eval_time: 13m
        alertname: MuninnDegradedRecall
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a keeps recalling without some of its vectors.
              runbook: docs/runbook.md#muninndegradedrecall

  - name: a job that fails once is tried again soon, unless it is retention
    interval: 1m
    input_series:
      - series: 'muninn_upkeep_failures_total{instance="a", task="vectors"}'
        values: 0+2x20
      - series: 'muninn_upkeep_failures_total{instance="a", task="expiry"}'
        values: 0 1x20
      - series: 'muninn_upkeep_failures_total{instance="a", task="retention"}'
        values: 0 1x20
    alert_rule_test:
      - {eval_time: 5m, alertname: MuninnUpkeepFailing, exp_alerts: []}
      - eval_time: 13m
        alertname: MuninnUpkeepFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, task: vectors}
            exp_annotations:
              summary: a keeps failing at the upkeep job vectors.
              runbook: docs/runbook.md#muninnupkeepfailing
          - exp_labels: {severity: warning, instance: a, task: retention}
            exp_annotations:
              summary: a keeps failing at the upkeep job retention.
              runbook: docs/runbook.md#muninnupkeepfailing
