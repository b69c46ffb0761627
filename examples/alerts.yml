# Prometheus alert rules for swarmcli-cd. They expect a scrape job named swarmcli-cd; see docs/monitoring.md.
groups:
  - name: swarmcli-cd
    rules:
      - alert: SwarmcliCdDown
        expr: absent(up{job="swarmcli-cd"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The controller does not answer, or refuses the scrape's token.

      - alert: SwarmcliCdNoWorker
        expr: max(swarmcli_cd_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is alive, so nothing is deployed and every status is out of date.

      - alert: SwarmcliCdSwarmUnreadable
        expr: min by (swarm) (swarmcli_cd_swarm_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The controller cannot read a swarm. `swarmcli-cd status` gives the reason.

      - alert: SwarmcliCdAppSetFailing
        expr: max(swarmcli_cd_app_set_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The app set does not load. `swarmcli-cd status` gives the reason.

      - alert: SwarmcliCdQueueDelayed
        expr: max(swarmcli_cd_queue_delay_seconds) > 120
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Passes wait more than two minutes for a worker.

      - alert: ApplicationUnhealthy
        expr: max by (application) (swarmcli_cd_application_info{health=~"degraded|missing"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.application }} is degraded or missing."

      - alert: ApplicationFailing
        expr: max by (application) (swarmcli_cd_application_failing) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.application }} cannot be reconciled. `swarmcli-cd app list` gives the reason."

      - alert: ApplicationSyncFailed
        expr: min by (application) (swarmcli_cd_application_last_sync_succeeded) == 0
        labels: {severity: warning}
        annotations:
          summary: "The last sync of {{ $labels.application }} failed."

      - alert: ApplicationOutOfSync
        expr: >-
          max by (application) (swarmcli_cd_application_info{sync="out-of-sync"})
          unless on (application) swarmcli_cd_application_suspended == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.application }} has differed from git for an hour."
