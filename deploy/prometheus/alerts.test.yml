# promtool test rules alerts.test.yml
#
# Each test lists all that fires, so it also shows which alerts stay quiet.

rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a code's first fault counts, and for five minutes only
    interval: 1m
    input_series:
      - &bus {series: 'wsmb_build_info{job="wsmb", instance="a"}', values: 1x120}
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="queue-full"}', values: _x20 1x30}
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="overloaded"}', values: _x20 1x30}
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="store-unavailable"}', values: _x20 1x30}
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="step-failed"}', values: _x20 1x30}
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="connection-lost"}', values: _x20 1x30}
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="invalid-message"}', values: _x20 1x30}
    promql_expr_test:
      - {eval_time: 19m, exp_samples: [], expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})' }
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbQueueFull"}', value: 1}
          - {labels: '{alertname="WsmbOverloaded"}', value: 1}
          - {labels: '{alertname="WsmbStoreRefusing"}', value: 1}
          - {labels: '{alertname="WsmbStepFailed"}', value: 1}
          - {labels: '{alertname="WsmbOutcomeUnknown"}', value: 1}
      - {eval_time: 26m, exp_samples: [], expr: *firing }

  - name: a later fault counts
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="queue-full"}', values: 1x20 2x20}
    promql_expr_test:
      - {eval_time: 20m, exp_samples: [], expr: *firing }
      - eval_time: 21m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbQueueFull"}', value: 1}

  - name: a fault counts although the bus had as many before its restart
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="queue-full"}', values: 1x40}
      - {series: 'process_start_time_seconds{job="wsmb", instance="a"}', values: 0x19 1190x20}
    promql_expr_test:
      - {eval_time: 19m, exp_samples: [], expr: *firing }
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbQueueFull"}', value: 1}

  - name: old faults do not count when Prometheus first meets a bus, or after a gap
    interval: 1m
    input_series:
      - {series: 'wsmb_build_info{job="wsmb", instance="a"}', values: 1x10 stale _x10 1x20}
      - {series: 'wsmb_faults_total{job="wsmb", instance="a", service="s", code="queue-full"}', values: 7x10 stale _x10 7x20}
      - {series: 'process_start_time_seconds{job="wsmb", instance="a"}', values: -9000x10 stale _x10 -9000x20}
    promql_expr_test:
      - {eval_time: 1m, exp_samples: [], expr: *firing }
      - {eval_time: 23m, exp_samples: [], expr: *firing }

  - name: an operation that keeps failing fires, and one with a rare or a single failure does not
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Bad", outcome="failed"}', values: 0+10x30}
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Bad", outcome="success"}', values: 0+90x30}
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Good", outcome="error"}', values: 0+1x30}
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Good", outcome="success"}', values: 0+99x30}
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Rare", outcome="failed"}', values: _x10 1x20}
    promql_expr_test:
      - {eval_time: 5m, exp_samples: [], expr: *firing }
      - eval_time: 14m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbOperationFailing"}', value: 1}
    alert_rule_test:
      - eval_time: 14m
        alertname: WsmbOperationFailing
        exp_alerts:
          - exp_labels: {job: wsmb, service: s, operation: Bad, severity: critical}
            exp_annotations:
              summary: 10% of the calls to s Bad fail.
              remedy: The console and the log give the cause. Look its code up in docs/faults.md.

  - name: faults fire only when they are many, and most of the calls
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Most", outcome="rejected"}', values: 0+9x30}
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Most", outcome="success"}', values: 0+1x30}
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Few", outcome="fault"}', values: 0+1x30}
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Some", outcome="fault"}', values: 0+9x30}
      - {series: 'wsmb_messages_total{job="wsmb", instance="a", service="s", operation="Some", outcome="success"}', values: 0+90x30}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbOperationRefused"}', value: 1}

  - name: a slow operation fires, and a quick one does not
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_message_duration_seconds_bucket{job="wsmb", instance="a", service="s", operation="Slow", le="15"}', values: 0+5x30}
      - {series: 'wsmb_message_duration_seconds_bucket{job="wsmb", instance="a", service="s", operation="Slow", le="60"}', values: 0+10x30}
      - {series: 'wsmb_message_duration_seconds_bucket{job="wsmb", instance="a", service="s", operation="Slow", le="+Inf"}', values: 0+10x30}
      - {series: 'wsmb_message_duration_seconds_bucket{job="wsmb", instance="a", service="s", operation="Quick", le="15"}', values: 0+10x30}
      - {series: 'wsmb_message_duration_seconds_bucket{job="wsmb", instance="a", service="s", operation="Quick", le="+Inf"}', values: 0+10x30}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbOperationSlow"}', value: 1}

  - name: a trigger fires with its first lost alert, and with a long episode
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_alerts_total{job="wsmb", instance="a", service="s", trigger="t", result="failed"}', values: _x10 1x30}
      - {series: 'wsmb_alerts_total{job="wsmb", instance="a", service="s", trigger="u", result="delivered"}', values: _x10 1x30}
      - {series: 'wsmb_trigger_firing{job="wsmb", instance="a", service="s", trigger="t"}', values: 0x9 1x30}
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbTriggerAlertLost"}', value: 1}
      - eval_time: 25m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbTriggerFiring"}', value: 1}

  - name: a trader that keeps finding no offer fires, and so does a link that is down
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_trader_bindings_total{job="wsmb", instance="a", type="T", result="failed"}', values: 0+1x30}
      - {series: 'wsmb_trader_bindings_total{job="wsmb", instance="a", type="U", result="local"}', values: 0+1x30}
      - {series: 'wsmb_link_up{job="wsmb", instance="a", federation="f", link="l"}', values: 0x30}
      - {series: 'wsmb_link_up{job="wsmb", instance="a", federation="f", link="m"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 4m, exp_samples: [], expr: *firing }
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbNoOffer"}', value: 1}
          - {labels: '{alertname="WsmbLinkDown"}', value: 1}

  - name: a pool loses one member, and then the other
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_pool_member_healthy{job="wsmb", instance="a", pool="p", destination="d"}', values: 0x30}
      - {series: 'wsmb_pool_member_healthy{job="wsmb", instance="a", pool="p", destination="e"}', values: 1x10 0x20}
    promql_expr_test:
      - {eval_time: 4m, exp_samples: [], expr: *firing }
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbPoolMemberOut"}', value: 1}
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbPoolMemberOut"}', value: 2}
          - {labels: '{alertname="WsmbPoolEmpty"}', value: 1}

  - name: a breaker fires if it stays open
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_destination_circuit_open{job="wsmb", instance="a", destination="d"}', values: 0 1 0 1x10}
    promql_expr_test:
      - {eval_time: 3m, exp_samples: [], expr: *firing }
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbBreakerOpen"}', value: 1}

  - name: a broker that stays away fires, and then its entrance
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_broker_connected{job="wsmb", instance="a", broker="b"}', values: 1 0 1 0x20}
      - {series: 'wsmb_broker_consuming{job="wsmb", instance="a", service="s", entrance="e"}', values: 1 0 1 0x20}
    promql_expr_test:
      - {eval_time: 3m, exp_samples: [], expr: *firing }
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbBrokerAway"}', value: 1}
      - eval_time: 8m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbBrokerAway"}', value: 1}
          - {labels: '{alertname="WsmbEntranceStopped"}', value: 1}

  - name: stuck messages fire until they are settled
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_queue_messages{job="wsmb", instance="a", service="s", destination="d", state="in-doubt"}', values: 2x10 0x10}
      - {series: 'wsmb_queue_messages{job="wsmb", instance="a", service="s", destination="d", state="dead"}', values: 1x10 0x10}
      - {series: 'wsmb_queue_messages{job="wsmb", instance="a", service="s", destination="d", state="expired"}', values: 1x10 0x10}
      - {series: 'wsmb_queue_messages{job="wsmb", instance="a", service="s", destination="d", state="pending"}', values: 500x20}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbMessagesInDoubt"}', value: 1}
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbMessagesInDoubt"}', value: 1}
          - {labels: '{alertname="WsmbDeadLetters"}', value: 2}
      - {eval_time: 11m, exp_samples: [], expr: *firing }

  - name: a stopped instance fires, and one that runs does not
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_procedure_instances{job="wsmb", instance="a", procedure="p", state="stopped"}', values: 1x10 0x10}
      - {series: 'wsmb_procedure_instances{job="wsmb", instance="a", procedure="p", state="running"}', values: 50x20}
    promql_expr_test:
      - {eval_time: 4m, exp_samples: [], expr: *firing }
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbProcedureStopped"}', value: 1}
      - {eval_time: 11m, exp_samples: [], expr: *firing }

  - name: an old backlog fires, but one with a schedule has an hour to catch up
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_queue_oldest_age_seconds{job="wsmb", instance="a", service="s", destination="d", state="pending"}', values: 0+60x120}
      - {series: 'wsmb_queue_oldest_age_seconds{job="wsmb", instance="a", service="s", destination="night", state="pending"}', values: 0+60x120}
      - {series: 'wsmb_queue_halted{job="wsmb", instance="a", service="s", destination="night", reason="schedule"}', values: 1x30 stale}
    promql_expr_test:
      - {eval_time: 15m, exp_samples: [], expr: *firing }
      - eval_time: 60m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbBacklogOld"}', value: 1}
      - eval_time: 100m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbBacklogOld"}', value: 2}

  - name: a lost destination, a gap and a forgotten pause each fire in their time
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_queue_halted{job="wsmb", instance="a", service="s", destination="d", reason="paused"}', values: 1x90}
      - {series: 'wsmb_queue_halted{job="wsmb", instance="a", service="s", destination="e", reason="unknown-destination"}', values: 1x90}
      - {series: 'wsmb_queue_held_keys{job="wsmb", instance="a", service="s", by="gap"}', values: 1x90}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbQueueOrphaned"}', value: 1}
      - eval_time: 60m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbQueueOrphaned"}', value: 1}
          - {labels: '{alertname="WsmbSequenceGap"}', value: 1}
          - {labels: '{alertname="WsmbQueuePaused"}', value: 1}

  - name: a service without a node fires once, however many nodes see it
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_queue_halted{job="wsmb", instance="a", service="s", destination="(request)", reason="no-node"}', values: 1x9}
      - {series: 'wsmb_queue_halted{job="wsmb", instance="b", service="s", destination="(request)", reason="no-node"}', values: 1x9}
    promql_expr_test:
      - eval_time: 5m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbServiceWithoutNode"}', value: 1}

  - name: a store fires if it misses more than one scrape
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_store_up{job="wsmb", instance="a"}', values: 1 0 1 0 0}
    promql_expr_test:
      - {eval_time: 1m, exp_samples: [], expr: *firing }
      - eval_time: 4m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbStoreDown"}', value: 1}

  - name: a takeover fires for a quarter of an hour, and one silent moment adds nothing
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_store_up{job="wsmb", instance="a"}', values: 1x60}
      - {series: 'wsmb_nodes{job="wsmb", instance="a", state="silent"}', values: 0x19 1 0x40}
      - {series: 'wsmb_takeovers_total{job="wsmb", instance="a"}', values: 0x20 1x40}
    promql_expr_test:
      - {eval_time: 20m, exp_samples: [], expr: *firing }
      - eval_time: 27m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbNodeTakenOver"}', value: 1}
      - {eval_time: 37m, exp_samples: [], expr: *firing }

  - name: a node that keeps falling silent fires, unless the store has been away
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_store_up{job="wsmb", instance="a"}', values: 1x15 0 1x10}
      - {series: 'wsmb_nodes{job="wsmb", instance="a", state="silent"}', values: 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1x10}
    promql_expr_test:
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbNodeFlapping"}', value: 1}
      - {eval_time: 18m, exp_samples: [], expr: *firing }

  - name: a bus that is down fires whatever its job is called, and another program does not
    interval: 1m
    input_series:
      - {series: 'up{job="wsmb", instance="a"}', values: 0x10}
      - {series: 'up{job="pods", instance="b"}', values: 1 0x10}
      - {series: 'wsmb_build_info{job="pods", instance="b"}', values: 1 stale}
      - {series: 'up{job="pods", instance="c"}', values: 1 0x10}
    promql_expr_test:
      - {eval_time: 1m, exp_samples: [], expr: *firing }
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbDown"}', value: 2}

  - name: a bus that is no longer a target fires
    interval: 1m
    input_series:
      - {series: 'wsmb_build_info{job="wsmb", instance="a"}', values: 1 1 stale}
      - {series: 'up{job="wsmb", instance="a"}', values: 1 1 stale}
    promql_expr_test:
      - {eval_time: 5m, exp_samples: [], expr: *firing }
      - eval_time: 7m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbAbsent"}', value: 1}

  - name: a bus that starts again and again fires, and another program does not
    interval: 1m
    input_series:
      - *bus
      - {series: 'process_start_time_seconds{job="wsmb", instance="a"}', values: 0 1 2 3x10}
      - {series: 'process_start_time_seconds{job="node", instance="c"}', values: 0+1x10}
    promql_expr_test:
      - {eval_time: 2m, exp_samples: [], expr: *firing }
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbRestarting"}', value: 1}

  - name: memory fires before requests are refused
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_memory_limit_bytes{job="wsmb", instance="a"}', values: 100x30}
      - {series: 'wsmb_memory_in_flight_bytes{job="wsmb", instance="a"}', values: 50x10 65x10}
    promql_expr_test:
      - {eval_time: 10m, exp_samples: [], expr: *firing }
      - eval_time: 16m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbMemoryNearlyUsed"}', value: 1}

  - name: a configuration that is not wholly in force fires until it is
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_config_last_reload_successful{job="wsmb", instance="a"}', values: 0x60 1x9}
      - {series: 'wsmb_config_needs_restart{job="wsmb", instance="a"}', values: 1x60 0x9}
      - {series: 'wsmb_contract_drifted{job="wsmb", instance="a", contract="c"}', values: 1x60 0x9}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbContractDrifted"}', value: 1}
      - eval_time: 60m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbContractDrifted"}', value: 1}
          - {labels: '{alertname="WsmbReloadFailed"}', value: 1}
          - {labels: '{alertname="WsmbRestartNeeded"}', value: 1}
      - {eval_time: 61m, exp_samples: [], expr: *firing }

  - name: certificates with 30 days, 10 days, one day and no time left
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_certificate_expiry_timestamp_seconds{job="wsmb", instance="a", file="f", serial="0"}', values: 2592000x5}
      - {series: 'wsmb_certificate_expiry_timestamp_seconds{job="wsmb", instance="a", file="f", serial="1"}', values: 864000x5}
      - {series: 'wsmb_certificate_expiry_timestamp_seconds{job="wsmb", instance="a", file="f", serial="2"}', values: 86400x5}
      - {series: 'wsmb_certificate_expiry_timestamp_seconds{job="wsmb", instance="a", file="f", serial="3"}', values: 0x5}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbCertificateExpiring"}', value: 1}
          - {labels: '{alertname="WsmbCertificateDue"}', value: 2}

  - name: spans and history fire if they keep being lost
    interval: 1m
    input_series:
      - *bus
      - {series: 'wsmb_span_export_failures_total{job="wsmb", instance="a"}', values: 0+1x30}
      - {series: 'wsmb_history_skipped_total{job="wsmb", instance="a", service="s"}', values: 0+1x30}
      - {series: 'wsmb_history_skipped_total{job="wsmb", instance="a", service="once"}', values: 0 9x30}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="WsmbSpansLost"}', value: 1}
          - {labels: '{alertname="WsmbHistoryIncomplete"}', value: 1}
