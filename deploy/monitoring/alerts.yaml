# Prometheus rules for Fieldstone. They expect its servers in jobs whose names begin "fieldstone".
groups:
  - name: fieldstone
    rules:
      - alert: FieldstoneServerDown
        expr: up{job=~"fieldstone.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer for its metrics."
      - alert: FieldstoneShardDown
        expr: fieldstone_shard_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach shard {{ $labels.shard }}, so searches fail or are partial."
      - alert: FieldstoneCatalogUnreadable
        expr: fieldstone_catalog_readable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the catalog. `fieldstone status` gives the cause."
      - alert: FieldstoneWritesFailing
        expr: fieldstone_shard_writable == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Shard {{ $labels.shard }} refuses writes. `fieldstone status` gives the cause."
      - alert: FieldstoneErrors
        expr: |
          sum by (job, instance) (rate(fieldstone_requests_total{code=~"UNKNOWN|INTERNAL|UNAVAILABLE|DEADLINE_EXCEEDED"}[5m]))
            / sum by (job, instance) (rate(fieldstone_requests_total[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."
      - alert: FieldstoneDataLoss
        expr: increase(fieldstone_requests_total{code="DATA_LOSS"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has met damaged data. Run `fieldstone check`."
      - alert: FieldstoneOverloaded
        expr: rate(fieldstone_queue_refusals_total[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.queue }} queue of {{ $labels.instance }} is turning requests away."
      - alert: FieldstoneSearchesSlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, le)
            (rate(fieldstone_request_duration_seconds_bucket{method="Search"}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One search in a hundred takes {{ $value | humanizeDuration }} or more at {{ $labels.instance }}."
      - alert: FieldstoneReplicaUnhealthy
        expr: min by (job, shard, replica) (fieldstone_replica_health{state="serving"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Replica {{ $labels.replica }} of shard {{ $labels.shard }} is unreachable, lagging or rebuilding."
      - alert: FieldstoneShardStale
        expr: min by (job, shard) (fieldstone_replica_lag_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Every replica of shard {{ $labels.shard }} is {{ $value | humanizeDuration }} or more behind. Check Kafka."
      - alert: FieldstoneDiskFilling
        expr: fieldstone_disk_free_bytes / fieldstone_disk_size_bytes < 0.15
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} has {{ $value | humanizePercentage }} left, and merges need room."
      - alert: FieldstoneCertificateExpiring
        expr: fieldstone_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The --{{ $labels.flag }} of {{ $labels.instance }} expires in {{ $value | humanizeDuration }}."
      - alert: FieldstoneFileHandlesLow
        expr: process_open_fds{job=~"fieldstone.*"} / process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used {{ $value | humanizePercentage }} of its file handles."
