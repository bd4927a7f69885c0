rule_files: [alerts.yml]
tests:
  - name: A healthy service with a canary and one short burst raises nothing
    interval: 1m
    input_series:
      - { series: 'tabserve_model_version{model="loans", instance="a"}', values: 1x10 2x30 }
      - { series: 'tabserve_model_version{model="loans", instance="b"}', values: 1x12 2x28 }
      - { series: 'tabserve_requests_total{model="loans", status="200"}', values: 0+1000x40 }
      - { series: 'tabserve_errors_total{model="loans", status="422"}', values: 0+50x40 }
      - { series: 'tabserve_errors_total{model="loans", status="503"}', values: 0+1x40 }
      - { series: 'tabserve_drift_alarm{model="loans", version="2", field="income"}', values: 0x10 1x4 0x25 }
      - { series: 'tabserve_drift_index{model="loans", version="2", field="branch"}', values: 0.9x40 }
      - { series: 'tabserve_ready{instance="b"}', values: 0 1x39 }
      - { series: 'tabserve_refused_share{model="loans", version="2"}', values: 0.05x40 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[40m])
        eval_time: 40m
        exp_samples: []

  - name: A broken feed
    interval: 1m
    input_series:
      - { series: 'tabserve_drift_alarm{model="loans", version="1", field="income"}', values: 0x10 1x20 }
      - { series: 'tabserve_drift_alarm{model="loans", version="2", field="income"}', values: 0x30 }
      - { series: 'tabserve_refused_share{model="loans", version="2"}', values: 0x10 0.5x20 }
    alert_rule_test:
      - alertname: TabserveDrift
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, model: loans, version: "1", field: income }
            exp_annotations: { summary: income has drifted for version 1 of loans. }
      - alertname: TabserveRowsRefused
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, model: loans, version: "2" }
            exp_annotations: { summary: Version 2 of loans refuses 50% of its rows. }

  - name: One replica cannot load a version, and requests fail
    interval: 1m
    input_series:
      - { series: 'tabserve_model_version{model="loans", instance="a"}', values: 2x20 }
      - { series: 'tabserve_model_version{model="loans", instance="b"}', values: 1x20 }
      - { series: 'tabserve_model_load_failed{model="loans", instance="b"}', values: 1x20 }
      - { series: 'tabserve_requests_total{model="loans", status="200"}', values: 0+90x20 }
      - { series: 'tabserve_requests_total{model="loans", status="503"}', values: 0+10x20 }
      - { series: 'tabserve_errors_total{model="loans", status="503"}', values: 0+10x20 }
    alert_rule_test:
      - alertname: TabserveModelLoadFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, model: loans }
            exp_annotations: { summary: "A version of loans cannot be loaded, so no new server becomes ready." }
      - alertname: TabserveReplicasDisagree
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, model: loans }
            exp_annotations: { summary: Replicas serve different live versions of loans. }
      - alertname: TabserveServerErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, model: loans }
            exp_annotations: { summary: loans fails 10% of its requests. }

  - name: The log's disk is full, so the server gets no request that could fail
    interval: 1m
    input_series:
      - { series: 'tabserve_ready{instance="a"}', values: 1x5 0x10 }
    alert_rule_test:
      - alertname: TabserveNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: a is not ready. Its decision log cannot be written, or its models have not loaded.

  - name: The server goes away
    interval: 1m
    input_series:
      - { series: 'tabserve_model_version{model="loans"}', values: 1x5 stale }
    alert_rule_test:
      - alertname: TabserveAbsent
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No server reports a live model. It is down, has no models, or refuses Prometheus's key.
