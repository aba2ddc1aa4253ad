# For `promtool test rules`. Each case gives an alert a cluster that is "bad", seen by two workers, beside others that are
# nearly so, and lists all the alerts that fire.
rule_files: [../../deploy/chart/files/monitoring/rules.yaml]
evaluation_interval: 1m
tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_database_up{cluster="bad", pod="a"}', values: 0x70}
      - {series: 'holdfast_database_up{cluster="bad", pod="b"}', values: 0x70}
      - {series: 'holdfast_database_up{cluster="half-seen", pod="a"}', values: 0x70}
      - {series: 'holdfast_database_up{cluster="half-seen", pod="b"}', values: 1x70}
      - {series: 'holdfast_database_up{cluster="failing-over"}', values: 1 1 1 1 1 0 1}
      - {series: 'holdfast_database_up{cluster="new"}', values: 0x70}
      - {series: 'holdfast_operation_start_timestamp_seconds{cluster="new", type="Provision"}', values: 0x70}
    promql_expr_test:
      - expr: &firing count by (alertname, cluster) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastDatabaseDown", cluster="bad"}', value: 1}
  - name: conditions
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="Replicating", pod="a"}', values: 0x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="Replicating", pod="b"}', values: 0x70}
      - {series: 'holdfast_cluster_condition{cluster="good", type="Replicating"}', values: 1x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="Archiving", pod="a"}', values: 0x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="Archiving", pod="b"}', values: 0x70}
      - {series: 'holdfast_cluster_condition{cluster="good", type="Archiving"}', values: 1x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="BackedUp", pod="a"}', values: 0x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="Restorable", pod="a"}', values: 0x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="BackedUp", pod="b"}', values: 0x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="Restorable", pod="b"}', values: 0x70}
      - {series: 'holdfast_cluster_condition{cluster="good", type="BackedUp"}', values: 1x70}
      - {series: 'holdfast_cluster_condition{cluster="good", type="Restorable"}', values: 1x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="Stalled", pod="a"}', values: 1x70}
      - {series: 'holdfast_cluster_condition{cluster="bad", type="Stalled", pod="b"}', values: 1x70}
      - {series: 'holdfast_cluster_condition{cluster="good", type="Stalled"}', values: 0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="HoldfastNotReplicating", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastArchivingFails", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastBackupFailed", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastDrillFailed", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastStalled", cluster="bad"}', value: 1}
  - name: lag
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_member_lag_seconds{cluster="bad", pod="a"}', values: 61x70}
      - {series: 'holdfast_member_lag_seconds{cluster="bad", pod="b"}', values: 61x70}
      - {series: 'holdfast_member_lag_bytes{cluster="bad", pod="a"}', values: 2000000000x70}
      - {series: 'holdfast_member_lag_bytes{cluster="bad", pod="b"}', values: 2000000000x70}
      - {series: 'holdfast_member_lag_bytes{cluster="bytes-only"}', values: 2000000000x70}
      - {series: 'holdfast_member_lag_seconds{cluster="time-only"}', values: 61x70}
      - {series: 'holdfast_member_lag_seconds{cluster="good"}', values: 59x70}
      - {series: 'holdfast_member_lag_bytes{cluster="good"}', values: 1000000000x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastReplicationLag", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastReplicationLag", cluster="bytes-only"}', value: 1}
          - {labels: '{alertname="HoldfastReplicationLag", cluster="time-only"}', value: 1}
  - name: connections
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_member_connections{cluster="bad", pod="a"}', values: 81x70}
      - {series: 'holdfast_member_connections{cluster="bad", pod="b"}', values: 81x70}
      - {series: 'holdfast_member_max_connections{cluster="bad", pod="a"}', values: 100x70}
      - {series: 'holdfast_member_max_connections{cluster="bad", pod="b"}', values: 100x70}
      - {series: 'holdfast_member_connections{cluster="good"}', values: 81x70}
      - {series: 'holdfast_member_max_connections{cluster="good"}', values: 200x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastConnectionsHigh", cluster="bad"}', value: 1}
  - name: disk
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_member_disk_used_bytes{cluster="bad", pod="a"}', values: 96x70}
      - {series: 'holdfast_member_disk_used_bytes{cluster="bad", pod="b"}', values: 96x70}
      - {series: 'holdfast_member_disk_size_bytes{cluster="bad", pod="a"}', values: 100x70}
      - {series: 'holdfast_member_disk_size_bytes{cluster="bad", pod="b"}', values: 100x70}
      - {series: 'holdfast_member_disk_used_bytes{cluster="filling"}', values: 81x70}
      - {series: 'holdfast_member_disk_size_bytes{cluster="filling"}', values: 100x70}
      - {series: 'holdfast_member_disk_used_bytes{cluster="good"}', values: 79x70}
      - {series: 'holdfast_member_disk_size_bytes{cluster="good"}', values: 100x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="HoldfastDiskAlmostFull", cluster="bad"}', value: 1}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastDiskAlmostFull", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastDiskFilling", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastDiskFilling", cluster="filling"}', value: 1}
  - name: archive backlog
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_archive_pending_files{cluster="bad", pod="a"}', values: 33x70}
      - {series: 'holdfast_archive_pending_files{cluster="bad", pod="b"}', values: 33x70}
      - {series: 'holdfast_archive_pending_files{cluster="good"}', values: 32x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="HoldfastArchivingBehind", cluster="bad"}', value: 1}
  - name: backup age, with times before the start of the test
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_last_backup_timestamp_seconds{cluster="bad", pod="a"}', values: -700000x70}
      - {series: 'holdfast_last_backup_timestamp_seconds{cluster="bad", pod="b"}', values: -700000x70}
      - {series: 'holdfast_last_backup_timestamp_seconds{cluster="recent"}', values: -600000x70}
      - {series: 'holdfast_last_backup_timestamp_seconds{cluster="never"}', values: 0x70}
      - {series: 'holdfast_last_backup_timestamp_seconds{cluster="new"}', values: 0x70}
      - {series: 'holdfast_cluster_created_timestamp_seconds{cluster="never"}', values: -700000x70}
      - {series: 'holdfast_database_up{cluster="never"}', values: 1x70}
      - {series: 'holdfast_cluster_created_timestamp_seconds{cluster="new"}', values: -600000x70}
      - {series: 'holdfast_database_up{cluster="new"}', values: 1x70}
      - {series: 'holdfast_cluster_created_timestamp_seconds{cluster="no-repository"}', values: -700000x70}
      - {series: 'holdfast_database_up{cluster="no-repository"}', values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastBackupOld", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastBackupOld", cluster="never"}', value: 1}
  - name: certificate expiry, where 14 days are 1209600 s
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{cluster="bad", pod="a"}', values: 1209000x70}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{cluster="bad", pod="b"}', values: 1209000x70}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{cluster="expired"}', values: -60x70}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{cluster="good"}', values: 1210000x70}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{cluster="renewed", pod="a"}', values: 1209000x70}
      - {series: 'holdfast_certificate_expiry_timestamp_seconds{cluster="renewed", pod="b"}', values: 31536000x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastCertificateExpiring", cluster="bad"}', value: 1}
          - {labels: '{alertname="HoldfastCertificateExpiring", cluster="expired"}', value: 1}
  - name: long operation
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_operation_start_timestamp_seconds{cluster="bad", type="Upgrade", pod="a"}', values: 0x70}
      - {series: 'holdfast_operation_start_timestamp_seconds{cluster="bad", type="Upgrade", pod="b"}', values: 0x70}
      - {series: 'holdfast_operation_start_timestamp_seconds{cluster="good", type="Upgrade"}', values: 600x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 59m
        exp_samples: []
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="HoldfastOperationSlow", cluster="bad"}', value: 1}
  - name: one cluster's metrics
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_cluster_created_timestamp_seconds{cluster="bad", pod="a"}', values: 0x70}
      - {series: 'holdfast_cluster_created_timestamp_seconds{cluster="bad", pod="b"}', values: 0x70}
      - {series: 'holdfast_cluster_created_timestamp_seconds{cluster="good"}', values: 0x70}
      - {series: 'holdfast_database_up{cluster="good"}', values: 1x70}
      - {series: 'holdfast_cluster_created_timestamp_seconds{cluster="deleted"}', values: 0 0 stale}
      - {series: 'holdfast_database_up{cluster="deleted"}', values: 1 stale}
      - {series: 'holdfast_cluster_created_timestamp_seconds{cluster="new"}', values: 0x70}
      - {series: 'holdfast_operation_start_timestamp_seconds{cluster="new", type="Provision"}', values: 0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="HoldfastClusterMetricsAbsent", cluster="bad"}', value: 1}
  - name: Temporal
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info', values: 1x70}
      - {series: 'holdfast_temporal_up{pod="a"}', values: 0x20}
      - {series: 'holdfast_temporal_up{pod="b"}', values: 1x9 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="HoldfastTemporalDown"}', value: 1}
  - name: the workers' metrics
    interval: 1m
    input_series:
      - {series: 'holdfast_build_info{pod="a"}', values: 1 stale}
      - {series: 'holdfast_build_info{pod="b"}', values: 1x9 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="HoldfastMetricsAbsent"}', value: 1}
