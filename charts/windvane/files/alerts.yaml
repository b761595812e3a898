# $JOB stands for the installation's `job` label. Aggregating drops the pod, so a change of leader restarts no timer.
- alert: WindvaneNoLeader
  expr: absent(windvane_leader{job="$JOB"} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No Windvane replica is acting
    description: No replica of $JOB holds the lease, or none can be scraped. Releases keep running, but no change is applied.

- alert: WindvaneReleaseStalled
  expr: max by (namespace, name) (windvane_release_stalled{job="$JOB"}) == 1
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: Release {{ $labels.namespace }}/{{ $labels.name }} needs a person
    description: "It is not being retried. For the cause, run: kubectl -n {{ $labels.namespace }} get wvr {{ $labels.name }}"

- alert: WindvaneReleaseFailing
  expr: |-
    max by (namespace, name) (windvane_release_phase{job="$JOB", phase="FAILED"}) == 1
    unless on (namespace, name) windvane_release_stalled{job="$JOB"} == 1
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Release {{ $labels.namespace }}/{{ $labels.name }} keeps failing
    description: "It is being retried. For the cause, run: kubectl -n {{ $labels.namespace }} get wvr {{ $labels.name }}"

- alert: WindvaneReleaseWaiting
  expr: |-
    max by (namespace, name) (windvane_release_phase{job="$JOB", phase=~"WAITING|DEPLOYING|UNINSTALLING"}) == 1
    unless on (namespace, name) windvane_release_suspended{job="$JOB"} == 1
  for: 1h
  labels: {severity: info}
  annotations:
    summary: Release {{ $labels.namespace }}/{{ $labels.name }} has not settled in an hour
    description: "For what it waits on, run: kubectl -n {{ $labels.namespace }} get wvr {{ $labels.name }}"

- alert: WindvaneReleaseUnhealthy
  expr: |-
    max by (namespace, name) (windvane_release_healthy{job="$JOB"}) == 0
    unless on (namespace, name) windvane_release_phase{job="$JOB", phase=~"DEPLOYING|FAILED|UNINSTALLING"}
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Release {{ $labels.namespace }}/{{ $labels.name }} has objects that are not ready
    description: "For the pods at fault, run: windvane status -n {{ $labels.namespace }} {{ $labels.name }}"

- alert: WindvaneReleaseDrifted
  expr: max by (namespace, name) (windvane_release_drifted{job="$JOB"}) == 1
  for: 30m
  labels: {severity: info}
  annotations:
    summary: Objects of release {{ $labels.namespace }}/{{ $labels.name }} were changed outside it
    description: "For the fields, run: kubectl -n {{ $labels.namespace }} describe wvr {{ $labels.name }}"

- alert: WindvaneSourceUnavailable
  expr: |-
    max by (namespace, name) (windvane_release_source_ready{job="$JOB"}) == 0
    and on (namespace, name) windvane_release_ready{job="$JOB"} == 1
  for: 1h
  labels: {severity: warning}
  annotations:
    summary: Release {{ $labels.namespace }}/{{ $labels.name }} cannot check its chart's source
    description: "It stays deployed, but gets no updates. For the cause, run: kubectl -n {{ $labels.namespace }} describe wvr {{ $labels.name }}"

- alert: WindvaneSetStalled
  expr: max by (namespace, name) (windvane_set_stalled{job="$JOB"}) == 1
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: Set {{ $labels.namespace }}/{{ $labels.name }} needs a person
    description: "It has halted, has rolled back or is refused. For the cause, run: windvane status -n {{ $labels.namespace }} set/{{ $labels.name }}"

- alert: WindvaneSetFailing
  expr: |-
    max by (namespace, name) (windvane_set_phase{job="$JOB", phase="FAILED"}) == 1
    unless on (namespace, name) windvane_set_stalled{job="$JOB"} == 1
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Set {{ $labels.namespace }}/{{ $labels.name }} keeps failing
    description: "Its inputs fail, or too many targets do. For the cause, run: windvane status -n {{ $labels.namespace }} set/{{ $labels.name }}"

# A long rollout is no fault, so each target that gets the revision restarts the hour.
- alert: WindvaneSetWaiting
  expr: |-
    max by (namespace, name) (
      windvane_set_phase{job="$JOB", phase=~"WAITING|DEPLOYING|UNINSTALLING", reason!~"Soaking|AwaitingApproval|Frozen|Suspended"}
    ) == 1
    unless on (namespace, name) changes(windvane_set_stage_updated{job="$JOB"}[5m]) > 0
  for: 1h
  labels: {severity: info}
  annotations:
    summary: Set {{ $labels.namespace }}/{{ $labels.name }} has come no further in an hour
    description: "For what it waits on, run: windvane status -n {{ $labels.namespace }} set/{{ $labels.name }}"

- alert: WindvaneApiErrors
  expr: |-
    sum by (job) (rate(windvane_api_requests_total{job="$JOB", code=~"0|401|429|5.."}[5m]))
    / sum by (job) (rate(windvane_api_requests_total{job="$JOB"}[5m])) > 0.2
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Windvane's requests to API servers are failing
    description: "{{ $value | humanizePercentage }} of the requests of $JOB fail. Its log names the server."

- alert: WindvaneWatchBroken
  expr: sum by (job) (rate(windvane_watch_errors_total{job="$JOB", kind="HelmRelease"}[5m])) > 0
  for: 15m
  labels: {severity: critical}
  annotations:
    summary: Windvane cannot watch HelmReleases
    description: $JOB may be missing changes. Check that the CRD is installed and that the operator may list it.

- alert: WindvaneQueueBacklog
  expr: max by (job) (windvane_queue_depth{job="$JOB"}) > 50
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Windvane is falling behind
    description: "{{ $value }} releases wait for $JOB. Give it more CPU, or split the releases into shards."
