# List this file under rule_files. Check a change with: promtool test rules alerts.test.yml
groups:
  - name: tabserve
    rules:
      - alert: TabserveAbsent
        expr: absent(tabserve_model_version)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No server reports a live model. It is down, has no models, or refuses Prometheus's key.

      - alert: TabserveNotReady
        expr: tabserve_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its decision log cannot be written, or its models have not loaded."

      - alert: TabserveServerErrors
        expr: |
          sum by (model) (rate(tabserve_errors_total{model!="", status=~"5.."}[5m]))
            / sum by (model) (rate(tabserve_requests_total{model!=""}[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.model }} fails {{ $value | humanizePercentage }} of its requests."

      - alert: TabserveModelLoadFailed
        expr: max by (model) (tabserve_model_load_failed) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "A version of {{ $labels.model }} cannot be loaded, so no new server becomes ready."

      - alert: TabserveReplicasDisagree
        expr: max by (model) (tabserve_model_version) != min by (model) (tabserve_model_version)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Replicas serve different live versions of {{ $labels.model }}."

      - alert: TabserveDrift
        expr: avg by (model, version, field) (tabserve_drift_alarm) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.field }} has drifted for version {{ $labels.version }} of {{ $labels.model }}."

      - alert: TabserveRowsRefused
        expr: avg by (model, version) (tabserve_refused_share) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Version {{ $labels.version }} of {{ $labels.model }} refuses {{ $value | humanizePercentage }} of its rows."
