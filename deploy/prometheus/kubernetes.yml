# Scrapes every pod, ready or not. A scrape annotation cannot do this, since it sends no key.
rule_files: [alerts.yml]
scrape_configs:
  - job_name: tabserve
    authorization: { credentials_file: /etc/prometheus/tabserve-key }
    kubernetes_sd_configs:
      - role: pod
        selectors: [{ role: pod, label: app.kubernetes.io/name=tabserve }]
    relabel_configs:
      - { source_labels: [__meta_kubernetes_pod_container_port_name], regex: http, action: keep }
      - { source_labels: [__meta_kubernetes_pod_name], target_label: pod }
