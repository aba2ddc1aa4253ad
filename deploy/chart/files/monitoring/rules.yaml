# Every worker exports the same series for each cluster, so each rule aggregates over the workers.
groups:
  - name: holdfast-databases
    rules:
      - alert: HoldfastDatabaseDown
        expr: |
          max by (namespace, cluster) (holdfast_database_up) == 0
          unless on (namespace, cluster) holdfast_operation_start_timestamp_seconds{type=~"Provision|Teardown"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has no writable primary."
          description: &status "See: holdfast status {{ $labels.cluster }} -n {{ $labels.namespace }}"
      - alert: HoldfastNotReplicating
        expr: max by (namespace, cluster) (holdfast_cluster_condition{type="Replicating"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A standby of {{ $labels.namespace }}/{{ $labels.cluster }} does not replicate."
          description: *status
      - alert: HoldfastReplicationLag
        expr: |
          max by (namespace, cluster, member) (holdfast_member_lag_seconds) > 60
          or max by (namespace, cluster, member) (holdfast_member_lag_bytes) > 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Standby {{ $labels.namespace }}/{{ $labels.member }} is more than a minute or 1 GiB behind."
          description: *status
      - alert: HoldfastConnectionsHigh
        expr: max by (namespace, cluster, member) (holdfast_member_connections / holdfast_member_max_connections) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.member }} uses {{ $value | humanizePercentage }} of its connections."
          description: Pool the clients, or raise max_connections in spec.parameters.
      - alert: HoldfastDiskFilling
        expr: max by (namespace, cluster, member) (holdfast_member_disk_used_bytes / holdfast_member_disk_size_bytes) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations: &disk
          summary: "The volume of {{ $labels.namespace }}/{{ $labels.member }} is {{ $value | humanizePercentage }} full."
          description: Raise the volume's size in the spec. If archiving fails, mend that first.
      - alert: HoldfastDiskAlmostFull
        expr: max by (namespace, cluster, member) (holdfast_member_disk_used_bytes / holdfast_member_disk_size_bytes) > 0.95
        for: 1m
        labels: {severity: critical}
        annotations: *disk
      - alert: HoldfastArchivingFails
        expr: max by (namespace, cluster) (holdfast_cluster_condition{type="Archiving"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "WAL of {{ $labels.namespace }}/{{ $labels.cluster }} does not reach a repository, and piles up on the primary."
          description: *status
      - alert: HoldfastArchivingBehind
        expr: max by (namespace, cluster) (holdfast_archive_pending_files) > 32
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has {{ $value }} WAL files waiting to be archived."
          description: *status
      - alert: HoldfastBackupFailed
        expr: max by (namespace, cluster) (holdfast_cluster_condition{type="BackedUp"}) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The last backup of {{ $labels.namespace }}/{{ $labels.cluster }} failed, or its first has not ended."
          description: "See: holdfast backup list {{ $labels.cluster }} -n {{ $labels.namespace }}"
      - alert: HoldfastDrillFailed
        expr: max by (namespace, cluster) (holdfast_cluster_condition{type="Restorable"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A backup of {{ $labels.namespace }}/{{ $labels.cluster }} failed its drill, and none expires until one passes."
          description: *status
      # A cluster that has a repository and no backup counts from when it was created.
      - alert: HoldfastBackupOld
        expr: |
          time() - max by (namespace, cluster) (
            holdfast_last_backup_timestamp_seconds != 0
            or (holdfast_cluster_created_timestamp_seconds and holdfast_last_backup_timestamp_seconds)
          ) > 8 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.cluster }} has had no backup for eight days."
          description: "Run: holdfast backup create {{ $labels.cluster }} -n {{ $labels.namespace }}"
      - alert: HoldfastCertificateExpiring
        expr: max by (namespace, cluster) (holdfast_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A certificate of {{ $labels.namespace }}/{{ $labels.cluster }} expires within 14 days, or has expired."
          description: "If it is your own, renew the Secret in spec.tls.secretName. Otherwise see: holdfast status {{ $labels.cluster }} -n {{ $labels.namespace }}"
      - alert: HoldfastStalled
        expr: max by (namespace, cluster) (holdfast_cluster_condition{type="Stalled"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The spec of {{ $labels.namespace }}/{{ $labels.cluster }} could not be carried out."
          description: *status
      - alert: HoldfastOperationSlow
        expr: time() - max by (namespace, cluster, type) (holdfast_operation_start_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.type }} of {{ $labels.namespace }}/{{ $labels.cluster }} has run for over an hour."
          description: *status
      - alert: HoldfastClusterMetricsAbsent
        expr: |
          max by (namespace, cluster) (holdfast_cluster_created_timestamp_seconds)
          unless on (namespace, cluster) holdfast_database_up
          unless on (namespace, cluster) holdfast_cluster_hibernated == 1
          unless on (namespace, cluster) holdfast_operation_start_timestamp_seconds{type=~"Provision|Teardown"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No worker reports on the database of {{ $labels.namespace }}/{{ $labels.cluster }}, so its alerts cannot fire."
          description: *status
  - name: holdfast-workers
    rules:
      - alert: HoldfastTemporalDown
        expr: max(holdfast_temporal_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No worker reaches Temporal, so no operation or repair runs.
          description: &doctor "Databases still serve and fail over. See: holdfast doctor"
      - alert: HoldfastMetricsAbsent
        expr: absent(holdfast_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Holdfast worker is scraped, so none of the other alerts can fire.
          description: *doctor
