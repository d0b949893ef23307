# For `promtool test rules`: a server in trouble fires the alerts, and a sound one beside it does not.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'fieldstone_requests_total{instance="bad",code="OK"}', values: 0+900x20}
      - {series: 'fieldstone_requests_total{instance="bad",code="UNAVAILABLE"}', values: 0+100x20}
      - {series: 'fieldstone_requests_total{instance="good",code="OK"}', values: 0+900x20}
      - {series: 'fieldstone_requests_total{instance="good",code="NOT_FOUND"}', values: 0+100x20}
      - {series: 'fieldstone_queue_refusals_total{instance="bad",queue="rankings"}', values: 0+60x20}
      - {series: 'fieldstone_queue_refusals_total{instance="good",queue="rankings"}', values: 7+0x20}
      - {series: 'fieldstone_replica_lag_seconds{shard="0",replica="a"}', values: 120+0x20}
      - {series: 'fieldstone_replica_lag_seconds{shard="0",replica="b"}', values: 0+0x20}
      - {series: 'fieldstone_replica_lag_seconds{shard="1",replica="c"}', values: 120+0x20}
      - {series: 'fieldstone_certificate_expiry_timestamp_seconds{instance="bad"}', values: 86400+0x20}
      - {series: 'fieldstone_certificate_expiry_timestamp_seconds{instance="good"}', values: 8640000+0x20}
    promql_expr_test:
      - expr: count by (alertname, instance, shard) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="FieldstoneCertificateExpiring",instance="bad"}', value: 1}
          - {labels: '{alertname="FieldstoneErrors",instance="bad"}', value: 1}
          - {labels: '{alertname="FieldstoneOverloaded",instance="bad"}', value: 1}
          - {labels: '{alertname="FieldstoneShardStale",shard="1"}', value: 1}
