# Each alert has a section of its name in docs/runbook.md, and a test in muninn_alerts_test.yml.
groups:
  - name: muninn-nodes
    rules:
      - alert: MuninnDown
        expr: absent(up{job="muninn"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node answers Prometheus.
          runbook: docs/runbook.md#muninndown

      - alert: MuninnNodeDown
        expr: up{job="muninn"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
          runbook: docs/runbook.md#muninnnodedown

      - alert: MuninnStoreDown
        expr: muninn_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the store."
          runbook: docs/runbook.md#muninnstoredown

      - alert: MuninnWorkerMissing
        expr: muninn_workers < max_over_time(muninn_workers[1h])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has fewer workers than it had."
          runbook: docs/runbook.md#muninnworkermissing

      - alert: MuninnSaturated
        expr: avg_over_time(muninn_event_loop_lag_seconds[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is short of processor time."
          runbook: docs/runbook.md#muninnsaturated

      # A series appears with its first count, which increase() does not see. The second half does.
      - alert: MuninnReloadFailed
        expr: |
          sum by (instance) (
            increase(muninn_config_reloads_total{result="failed"}[15m]) > 0
            or (muninn_config_reloads_total{result="failed"} unless muninn_config_reloads_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new settings, and would not start with them."
          runbook: docs/runbook.md#muninnreloadfailed

  - name: muninn-services
    rules:
      - alert: MuninnServiceDown
        expr: muninn_service_down == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use {{ $labels.service }}."
          runbook: docs/runbook.md#muninnservicedown

      - alert: MuninnDegradedRecall
        expr: rate(muninn_degraded_recalls_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps recalling without some of its vectors."
          runbook: docs/runbook.md#muninndegradedrecall

      # Retention has its turn once an hour, so one failure of it counts until the next.
      - alert: MuninnUpkeepFailing
        expr: |
          increase(muninn_upkeep_failures_total{task!="retention"}[5m]) > 0
          or increase(muninn_upkeep_failures_total{task="retention"}[65m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps failing at the upkeep job {{ $labels.task }}."
          runbook: docs/runbook.md#muninnupkeepfailing

  - name: muninn-requests
    rules:
      - alert: MuninnDamagedData
        expr: |
          sum by (instance) (
            increase(muninn_requests_total{code="damaged"}[15m]) > 0
            or (muninn_requests_total{code="damaged"} unless muninn_requests_total offset 15m)
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found damage in the store."
          runbook: docs/runbook.md#muninndamageddata

      - alert: MuninnErrors
        expr: |
          sum by (instance) (rate(muninn_requests_total{code=~"internal|unavailable|timed_out"}[5m]))
          / sum by (instance) (rate(muninn_requests_total{code!~"rate_limited|unauthenticated"}[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails over 2% of requests."
          runbook: docs/runbook.md#muninnerrors

      - alert: MuninnOverloaded
        expr: |
          sum by (instance) (rate(muninn_requests_total{code="overloaded"}[5m]))
          / sum by (instance) (rate(muninn_requests_total{code!~"rate_limited|unauthenticated"}[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} sheds over 1% of requests."
          runbook: docs/runbook.md#muninnoverloaded

      - alert: MuninnSlowRecall
        expr: |
          histogram_quantile(0.95, sum by (instance, le) (
            rate(muninn_request_seconds_bucket{route=~"(?i).*(recall|retrieve)"}[5m])
          )) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes over 250 ms for one recall in twenty."
          runbook: docs/runbook.md#muninnslowrecall

      - alert: MuninnRateLimited
        expr: sum(rate(muninn_requests_total{code="rate_limited"}[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A client keeps going over a rate limit.
          runbook: docs/runbook.md#muninnratelimited

      - alert: MuninnRefusedKeys
        expr: sum(rate(muninn_requests_total{code=~"unauthenticated|forbidden"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests keep coming with no valid key, or for what their key does not allow.
          runbook: docs/runbook.md#muninnrefusedkeys
