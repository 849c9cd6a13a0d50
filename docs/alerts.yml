# Example Prometheus rules for the metrics of `kseg doctor --prometheus`. See runbook.md.
groups:
  - name: kseg
    rules:
      - alert: KafkaRetentionBlocked
        expr: kseg_held_bytes > 1024 * 1024 * 1024
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.topic }} keeps {{ $value | humanize1024 }}B past retention on {{ $labels.instance }}"

      - alert: KafkaDiskError
        expr: kseg_findings{severity="error"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.code }} on {{ $labels.instance }}: run kseg doctor there"

      - alert: KafkaDiskWarning
        expr: kseg_findings{severity="warning"} > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.code }} on {{ $labels.instance }}: run kseg doctor there"

      - alert: KafkaSpaceReclaimable
        expr: sum by (instance, log_dir) (kseg_reclaimable_bytes{code!="expired-segments"}) > 10 * 1024 * 1024 * 1024
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize1024 }}B can be freed on {{ $labels.instance }}"

      - alert: KafkaOldSegment
        # Set the age and the topics to suit your retention.
        expr: kseg_oldest_segment_age_seconds{topic=~"events.*"} > 15 * 24 * 3600
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.topic }} has a segment {{ $value | humanizeDuration }} old on {{ $labels.instance }}"

      - alert: KafkaDoctorSilent
        expr: time() - kseg_last_run_timestamp_seconds > 3600
        labels:
          severity: warning
        annotations:
          summary: "kseg doctor has not run on {{ $labels.instance }} for an hour"
