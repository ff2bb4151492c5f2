# Alerts for wsmb. Each has a `summary` and a `remedy`. `critical` means that callers are failing now, or that only a
# person can settle a message. alerts.test.yml has a test for each.

groups:
  - name: wsmb-requests
    rules:
      # These series appear with their first event, which increase() misses. So the whole count is taken from a bus that
      # has just started, and from a series that was absent although its bus was scraped.
      - record: wsmb:messages:increase5m
        expr: |
          wsmb_messages_total and on (job, instance) (time() - process_start_time_seconds < 300)
          or (wsmb_messages_total unless wsmb_messages_total offset 5m) and on (job, instance) wsmb_build_info offset 5m
          or increase(wsmb_messages_total[5m])
      - record: wsmb:faults:increase5m
        expr: |
          wsmb_faults_total and on (job, instance) (time() - process_start_time_seconds < 300)
          or (wsmb_faults_total unless wsmb_faults_total offset 5m) and on (job, instance) wsmb_build_info offset 5m
          or increase(wsmb_faults_total[5m])
      - record: wsmb:alerts:increase5m
        expr: |
          wsmb_alerts_total and on (job, instance) (time() - process_start_time_seconds < 300)
          or (wsmb_alerts_total unless wsmb_alerts_total offset 5m) and on (job, instance) wsmb_build_info offset 5m
          or increase(wsmb_alerts_total[5m])
      - record: wsmb:trader_bindings:increase5m
        expr: |
          wsmb_trader_bindings_total and on (job, instance) (time() - process_start_time_seconds < 300)
          or (wsmb_trader_bindings_total unless wsmb_trader_bindings_total offset 5m)
            and on (job, instance) wsmb_build_info offset 5m
          or increase(wsmb_trader_bindings_total[5m])

      - alert: WsmbOperationFailing
        expr: |
          sum by (job, service, operation) (wsmb:messages:increase5m{outcome=~"failed|error"})
          / sum by (job, service, operation) (wsmb:messages:increase5m) > 0.05
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.service }} {{ $labels.operation }} fail."
          remedy: The console and the log give the cause. Look its code up in docs/faults.md.
      - alert: WsmbOperationRefused
        expr: |
          (sum by (job, service, operation) (wsmb:messages:increase5m{outcome=~"fault|rejected"}) >= 10)
          / sum by (job, service, operation) (wsmb:messages:increase5m) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.service }} {{ $labels.operation }} get a fault."
          remedy: Watch some with `wsmb tap`. A client, a contract or a credential has probably changed.
      - alert: WsmbOperationSlow
        expr: |
          histogram_quantile(0.95,
            sum by (job, service, operation, le) (rate(wsmb_message_duration_seconds_bucket[5m]))) > 15
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One call in twenty to {{ $labels.service }} {{ $labels.operation }} takes over 15 s."
          remedy: Compare the latency of its destinations with the time in its steps, and with the callers in line.
      - alert: WsmbOutcomeUnknown
        expr: sum by (job, service, code) (wsmb:faults:increase5m{code=~"destination-timeout|connection-lost|unconfirmed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "A call to {{ $labels.service }} ended with {{ $labels.code }}, and may have been carried out."
          remedy: Take its id from the log, and look it up at the back end before anyone sends it again.
      - alert: WsmbStepFailed
        expr: sum by (job, service) (wsmb:faults:increase5m{code="step-failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "A step of {{ $labels.service }} could not do its work."
          remedy: Mend the step or the stylesheet that the log names, and reload.
      - alert: WsmbOverloaded
        expr: sum by (job, instance) (wsmb:faults:increase5m{code="overloaded"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses requests for lack of memory."
          remedy: Find the slow destination that holds messages up, or raise `limits.in_flight`.
      - alert: WsmbQueueFull
        expr: sum by (job, service) (wsmb:faults:increase5m{code="queue-full"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} refuses requests, since its queue is full."
          remedy: See why with `wsmb queue summary`. Clear its dead letters, or raise `max_messages` or `max_bytes`.
      - alert: WsmbStoreRefusing
        expr: sum by (job, instance) (wsmb:faults:increase5m{code="store-unavailable"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses requests, since it cannot store them."
          remedy: Make room on the store's disk, or bring the database back. The bus resumes by itself.
      - alert: WsmbTriggerAlertLost
        expr: sum by (job, service, trigger) (wsmb:alerts:increase5m{result="failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "An alert of the trigger {{ $labels.trigger }} of {{ $labels.service }} was not delivered."
          remedy: Check the trigger's `alert` destinations, and the `mail` server. The log has the cause.
      - alert: WsmbNoOffer
        expr: sum by (job, federation, type) (wsmb:trader_bindings:increase5m{result="failed"}) > 0
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "The trader keeps finding no offer of {{ $labels.type }} for a request."
          remedy: See with `wsmb offers list` whether the offers have lapsed, are unhealthy, or do not fit the inquiry.

  - name: wsmb-destinations
    rules:
      - alert: WsmbBreakerOpen
        expr: max by (job, destination) (wsmb_destination_circuit_open) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} keeps failing, and gets only probes."
          remedy: Bring the back end up. The breaker closes by itself; then look for stuck messages.
      - alert: WsmbPoolMemberOut
        expr: min by (job, pool, destination) (wsmb_pool_member_healthy) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} fails the health check of {{ $labels.pool }}."
          remedy: Bring the instance up, or take it out of the pool and reload.
      - alert: WsmbPoolEmpty
        expr: max by (job, instance, pool) (wsmb_pool_member_healthy) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No member of {{ $labels.pool }} passes its health check."
          remedy: Bring one up. If they are up, the pool's `health` request or its `expect` no longer fits them.
      - alert: WsmbTriggerFiring
        expr: max by (job, service, trigger) (wsmb_trigger_firing) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The trigger {{ $labels.trigger }} of {{ $labels.service }} has been firing for 15 minutes."
          remedy: Relieve the back end. If this load is normal now, raise the trigger's threshold.
      - alert: WsmbLinkDown
        expr: min by (job, federation, link) (wsmb_link_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The linked bus {{ $labels.link }} does not answer, so its offers are not used."
          remedy: "`wsmb federation list` has the error. Check that bus, and the link's address and credentials."
      - alert: WsmbBrokerAway
        expr: min by (job, instance, broker) (wsmb_broker_connected) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot connect to {{ $labels.broker }}."
          remedy: Check the broker, and the credentials and virtual host in its URL. The bus reconnects by itself.
      - alert: WsmbEntranceStopped
        expr: max by (job, service, entrance) (wsmb_broker_consuming) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} takes nothing from {{ $labels.entrance }}."
          remedy: If the broker is connected, the store is full or the user may not read the queue. The log says which.

  - name: wsmb-queues
    rules:
      - alert: WsmbMessagesInDoubt
        expr: max by (job, service, destination) (wsmb_queue_messages{state="in-doubt"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.destination }} may or may not have processed {{ $value }} of the messages of {{ $labels.service }}."
          remedy: Look up each of `wsmb queue list --state in-doubt` at the back end, and use `wsmb queue resolve`.
      - alert: WsmbDeadLetters
        expr: max by (job, service, destination, state) (wsmb_queue_messages{state=~"dead|expired"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has {{ $labels.state }} messages for {{ $labels.destination }}: {{ $value }}."
          remedy: Mend the cause that `wsmb queue summary` gives, and use `wsmb queue retry` or `wsmb queue drop`.
      - alert: WsmbProcedureStopped
        expr: max by (job, procedure) (wsmb_procedure_instances{state="stopped"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Instances of the procedure {{ $labels.procedure }} wait for an operator: {{ $value }}."
          remedy: See why with `wsmb procedures list --state stopped`, and use `wsmb procedures resume` or `wsmb procedures cancel`.
      # A queue with a schedule is meant to wait, and has an hour to catch up.
      - alert: WsmbBacklogOld
        expr: |
          max by (job, service, destination) (wsmb_queue_oldest_age_seconds{state="pending"}) > 15 * 60
          unless on (job, service, destination) max_over_time(wsmb_queue_halted{reason="schedule"}[1h])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A message of {{ $labels.service }} has waited {{ $value | humanizeDuration }} for {{ $labels.destination }}."
          remedy: "`wsmb queue summary` says what holds it. If nothing does, raise the `concurrency` or `rate`, or add consumers."
      - alert: WsmbQueuePaused
        expr: max by (job, service, destination) (wsmb_queue_halted{reason="paused"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Delivery from {{ $labels.service }} to {{ $labels.destination }} has been paused for an hour."
          remedy: When the work that it was paused for is over, use `wsmb queue resume`.
      - alert: WsmbQueueOrphaned
        expr: max by (job, service, destination) (wsmb_queue_halted{reason=~"unknown-service|unknown-destination"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Messages of {{ $labels.service }} wait for {{ $labels.destination }}, which is no longer configured."
          remedy: Put the configuration back, or move them with `wsmb queue retry --state pending --to`.
      - alert: WsmbServiceWithoutNode
        expr: max by (job, service) (wsmb_queue_halted{reason="no-node"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Messages of {{ $labels.service }} wait, since no node has the label that it is placed by."
          remedy: Start a node with that label, which `wsmb queue summary` names, or change the service's `place`.
      - alert: WsmbSequenceGap
        expr: max by (job, service) (wsmb_queue_held_keys{by="gap"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Messages of {{ $labels.service }} wait for a sequence number that has not come."
          remedy: Have the sender resend the number that `wsmb queue summary` names, or use `wsmb queue skip`.
      - alert: WsmbStoreDown
        expr: wsmb_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} does not answer, so nothing is accepted into it or delivered from it."
          remedy: Check the database or the disk. The bus resumes by itself.
      - alert: WsmbNodeTakenOver
        expr: sum by (job) (increase(wsmb_takeovers_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A node of {{ $labels.job }} died, froze or lost its database, and its work was taken over."
          remedy: The log names it. See that `wsmb nodes` lists it again, and settle `wsmb queue list --state in-doubt`.
      # One that stays silent is put out within seconds. While the store is away, the count is an old one.
      - alert: WsmbNodeFlapping
        expr: max by (job) (avg_over_time(wsmb_nodes{state="silent"}[10m]) and on (job, instance) min_over_time(wsmb_store_up[10m]) == 1) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nodes of {{ $labels.job }} keep falling silent."
          remedy: See which with `wsmb nodes`. Check its CPU, and its way to the database.

  - name: wsmb-process
    rules:
      # A job of another name counts if its target has been a bus.
      - alert: WsmbDown
        expr: up{job="wsmb"} == 0 or (up == 0 and on (job, instance) last_over_time(wsmb_build_info[1d]))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The admin port of {{ $labels.instance }} does not answer."
          remedy: Read the end of its log. `wsmb check` finds a file that keeps it from starting.
      - alert: WsmbAbsent
        expr: absent(wsmb_build_info) unless on () up{job="wsmb"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus finds no bus.
          remedy: Check that one is running, and that a scrape job covers its admin port.
      - alert: WsmbRestarting
        expr: changes(process_start_time_seconds[30m]) >= 3 and on (job, instance) last_over_time(wsmb_build_info[30m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has started {{ $value }} times in half an hour."
          remedy: Read its log. If it ends without a word, its memory limit is probably too near `limits.in_flight`.
      - alert: WsmbMemoryNearlyUsed
        expr: wsmb_memory_in_flight_bytes / wsmb_memory_limit_bytes > 0.6
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Messages hold {{ $value | humanizePercentage }} of the memory of {{ $labels.instance }}. From 75%, it refuses more."
          remedy: Find the slow destination that holds messages up, or raise `limits.in_flight`.
      - alert: WsmbSpansLost
        expr: increase(wsmb_span_export_failures_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The collector does not take the spans of {{ $labels.instance }}."
          remedy: Check the collector, and `tracing.endpoint`. Messages are not held up by this.
      - alert: WsmbHistoryIncomplete
        expr: sum by (job, service) (increase(wsmb_history_skipped_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The history of {{ $labels.service }} keeps leaving messages out."
          remedy: Make room on the store's disk, or move the store to a faster one. Delivery is not affected.
      - alert: WsmbReloadFailed
        expr: wsmb_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused its configuration, and runs the one before. It would not start again."
          remedy: Mend what `wsmb check` finds, and reload.
      - alert: WsmbRestartNeeded
        expr: wsmb_config_needs_restart == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The configuration of {{ $labels.instance }} has a change that is not in force."
          remedy: "`wsmb reload` names the keys. Restart the bus, or take the change back."
      - alert: WsmbContractDrifted
        expr: max by (job, contract) (wsmb_contract_drifted) == 1
        labels: {severity: warning}
        annotations:
          summary: "The back end has changed {{ $labels.contract }}, and the bus uses the old one until it restarts."
          remedy: "`wsmb reload` says what changed. Take it with `wsmb reload --adopt`, or have the back end restored."
      - alert: WsmbCertificateExpiring
        expr: min by (job, file, subject, serial) (wsmb_certificate_expiry_timestamp_seconds) - time() < 21 * 86400 >= 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.subject }} in {{ $labels.file }} expires in {{ $value | humanizeDuration }}."
          remedy: Renew it, replace the file and reload. If it is a partner's, ask for the new one.
      - alert: WsmbCertificateDue
        expr: min by (job, file, subject, serial) (wsmb_certificate_expiry_timestamp_seconds) - time() < 3 * 86400
        labels: {severity: critical}
        annotations:
          summary: "The certificate of {{ $labels.subject }} in {{ $labels.file }} has expired, or will within three days."
          remedy: Replace it in the file, or take it out if it has a successor there, and reload.
