# Cases for `promtool test rules`. In each, node a is in trouble and the others are not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a node is down for longer than a restart
    interval: 1m
    input_series:
      - {series: 'up{instance="a", job="grapevine"}', values: 1 0x5}
      - {series: 'up{instance="b", job="grapevine"}', values: 1 1 0 0 1 1}
      - {series: 'up{instance="c", job="other"}', values: 0x5}
    alert_rule_test:
      - {alertname: GrapevineNodeDown, eval_time: 2m}
      - alertname: GrapevineNodeDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, job: grapevine}
            exp_annotations: {summary: "a does not serve its metrics."}

  - name: a pod vanishes, and all those of another namespace, while a third replaces one
    interval: 1m
    input_series:
      - {series: 'up{instance="a", job="grapevine", namespace="prod"}', values: 1 stale}
      - {series: 'up{instance="b", job="grapevine", namespace="prod"}', values: 1x10}
      - {series: 'up{instance="c", job="grapevine", namespace="prod"}', values: 1x10}
      - {series: 'up{instance="a", job="grapevine", namespace="gone"}', values: 1 stale}
      - {series: 'up{instance="b", job="grapevine", namespace="gone"}', values: 1 stale}
      - {series: 'up{instance="c", job="grapevine", namespace="gone"}', values: 1 stale}
      - {series: 'up{instance="a", job="grapevine", namespace="test"}', values: 1 stale}
      - {series: 'up{instance="b", job="grapevine", namespace="test"}', values: 1x10}
      - {series: 'up{instance="c", job="grapevine", namespace="test"}', values: 1x10}
      - {series: 'up{instance="d", job="grapevine", namespace="test"}', values: _x4 1x6}
    alert_rule_test:
      - {alertname: GrapevineTooFewMembers, eval_time: 5m}
      - alertname: GrapevineTooFewMembers
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: grapevine, namespace: prod}
            exp_annotations: {summary: "Only 2 of the cluster's nodes exist."}
          - exp_labels: {severity: critical, job: grapevine, namespace: gone}
            exp_annotations: {summary: "Only 0 of the cluster's nodes exist."}

  - name: a node is alone, beside a whole cluster in another namespace
    interval: 1m
    input_series:
      - {series: 'grapevine_mesh_links{instance="a", namespace="prod"}', values: 1 0x5}
      - {series: 'grapevine_mesh_links{instance="b", namespace="prod"}', values: 1x5}
      - {series: 'grapevine_mesh_links{instance="c", namespace="test"}', values: 0x5}
    alert_rule_test:
      - {alertname: GrapevineMeshSplit, eval_time: 2m}
      - alertname: GrapevineMeshSplit
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, namespace: prod}
            exp_annotations: {summary: "a is not linked to all running nodes."}

  - name: a new gap counts, and an old one or a restart does not
    interval: 1m
    input_series:
      - {series: 'grapevine_mesh_gaps_total{instance="a"}', values: 0 0 1x20}
      - {series: 'grapevine_mesh_gaps_total{instance="b"}', values: 3 3 0x20}
    alert_rule_test:
      - {alertname: GrapevineMessagesLost, eval_time: 1m}
      - {alertname: GrapevineMessagesLost, eval_time: 15m}
      - alertname: GrapevineMessagesLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "Subscribers of a may have missed messages."}

  - name: a link stays down
    interval: 1m
    input_series:
      - {series: 'grapevine_peer_up{instance="a", peer="c"}', values: 1 0x5}
      - {series: 'grapevine_peer_up{instance="b", peer="c"}', values: 1 1 0 1}
    alert_rule_test:
      - {alertname: GrapevinePeerDown, eval_time: 1m}
      - alertname: GrapevinePeerDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, peer: c}
            exp_annotations: {summary: "a has no link to c."}

  - name: a link stays on a relay
    interval: 1m
    input_series:
      - {series: 'grapevine_peer_relayed{instance="a", peer="c"}', values: 1x15}
      - {series: 'grapevine_peer_relayed{instance="b", peer="c"}', values: 1x5 0x10}
    alert_rule_test:
      - {alertname: GrapevinePeerRelayed, eval_time: 9m}
      - alertname: GrapevinePeerRelayed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, peer: c}
            exp_annotations: {summary: "a reaches c only through another node."}

  - name: a link that is up is slow
    interval: 1m
    input_series:
      - {series: 'grapevine_peer_round_trip_seconds{instance="a", peer="c"}', values: 0.8x9}
      - {series: 'grapevine_peer_up{instance="a", peer="c"}', values: 1x9}
      - {series: 'grapevine_peer_round_trip_seconds{instance="b", peer="c"}', values: 0.8x9}
      - {series: 'grapevine_peer_up{instance="b", peer="c"}', values: 0x9}
      - {series: 'grapevine_peer_round_trip_seconds{instance="d", peer="c"}', values: 0.1x9}
      - {series: 'grapevine_peer_up{instance="d", peer="c"}', values: 1x9}
    alert_rule_test:
      - {alertname: GrapevinePeerSlow, eval_time: 4m}
      - alertname: GrapevinePeerSlow
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, peer: c}
            exp_annotations: {summary: "A round trip from a to c takes over half a second."}

  - name: links reopen more than in a rolling restart
    interval: 1m
    input_series:
      - {series: 'grapevine_mesh_links_opened_total{instance="a"}', values: 2+4x20}
      - {series: 'grapevine_mesh_links{instance="a"}', values: 2x20}
      - {series: 'grapevine_mesh_links_opened_total{instance="b"}', values: 9+1x9 18x10}
      - {series: 'grapevine_mesh_links{instance="b"}', values: 9x20}
    alert_rule_test:
      - {alertname: GrapevineLinksFlapping, eval_time: 5m}
      - alertname: GrapevineLinksFlapping
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The links of a keep closing."}

  - name: publishers wait more than in a burst
    interval: 1m
    input_series:
      - {series: 'grapevine_publishers_held{instance="a"}', values: 1x10}
      - {series: 'grapevine_publishers_held{instance="b"}', values: 0 0 1 0 0 0 1 0 0 0 0}
    alert_rule_test:
      - {alertname: GrapevinePublishersHeld, eval_time: 4m}
      - alertname: GrapevinePublishersHeld
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "Publishers on a mostly wait for a slow peer or disk."}

  - name: slow subscribers are closed, as against idle clients
    interval: 1m
    input_series:
      - {series: 'grapevine_clients_closed_total{instance="a", reason="pending_messages"}', values: 0 0 2}
      - {series: 'grapevine_clients_closed_total{instance="b", reason="idle"}', values: 0 5 9}
    alert_rule_test:
      - {alertname: GrapevineSubscribersDropped, eval_time: 1m}
      - alertname: GrapevineSubscribersDropped
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, reason: pending_messages}
            exp_annotations: {summary: "a closed subscribers that fell behind."}

  - name: connections near maxclients
    interval: 1m
    input_series:
      - {series: 'grapevine_clients{instance="a"}', values: 91x9}
      - {series: 'grapevine_clients_limit{instance="a"}', values: 100x9}
      - {series: 'grapevine_clients{instance="b"}', values: 90x9}
      - {series: 'grapevine_clients_limit{instance="b"}', values: 100x9}
    alert_rule_test:
      - {alertname: GrapevineClientsNearLimit, eval_time: 4m}
      - alertname: GrapevineClientsNearLimit
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a is above 90% of maxclients."}

  - name: wrong passwords keep coming, as against a burst
    interval: 1m
    input_series:
      - {series: 'grapevine_auth_failures_total{instance="a"}', values: 0+60x20}
      - {series: 'grapevine_auth_failures_total{instance="b"}', values: 0 500x20}
    alert_rule_test:
      - {alertname: GrapevineAuthFailures, eval_time: 9m}
      - alertname: GrapevineAuthFailures
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "Clients keep giving a a wrong password."}

  - name: certificates with 13 and 15 days left
    interval: 1m
    input_series:
      - {series: 'grapevine_tls_certificate_expiry_timestamp_seconds{instance="a"}', values: 1123200x15}
      - {series: 'grapevine_tls_certificate_expiry_timestamp_seconds{instance="b"}', values: 1296000x15}
    alert_rule_test:
      - {alertname: GrapevineCertificateExpiring, eval_time: 9m}
      - alertname: GrapevineCertificateExpiring
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The certificate of a has under 14 days left."}

  - name: keys near maxmemory, where there is one and nothing to evict
    interval: 1m
    input_series:
      - {series: 'grapevine_keys_bytes{instance="a"}', values: 95x9}
      - {series: 'grapevine_keys_limit_bytes{instance="a"}', values: 100x9}
      - {series: 'grapevine_keys_bytes{instance="b"}', values: 95x9}
      - {series: 'grapevine_keys_limit_bytes{instance="b"}', values: 0x9}
      - {series: 'grapevine_keys_bytes{instance="c"}', values: 50x9}
      - {series: 'grapevine_keys_limit_bytes{instance="c"}', values: 100x9}
      - {series: 'grapevine_keys_evictable{instance="a"}', values: 0x9}
      - {series: 'grapevine_keys_bytes{instance="d"}', values: 99x9}
      - {series: 'grapevine_keys_limit_bytes{instance="d"}', values: 100x9}
      - {series: 'grapevine_keys_evictable{instance="d"}', values: 1x9}
    alert_rule_test:
      - {alertname: GrapevineKeysNearLimit, eval_time: 4m}
      - alertname: GrapevineKeysNearLimit
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a is above 90% of maxmemory."}

  - name: writes stay refused
    interval: 1m
    input_series:
      - {series: 'grapevine_writes_refused{instance="a"}', values: 0 1 1}
      - {series: 'grapevine_writes_refused{instance="b"}', values: 0 1 0}
    alert_rule_test:
      - {alertname: GrapevineWritesRefused, eval_time: 1m}
      - alertname: GrapevineWritesRefused
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a refuses writes because its disk is failing."}

  - name: snapshots keep failing, or rewrites as on node b
    interval: 1m
    input_series:
      - {series: 'grapevine_snapshot_failing{instance="a"}', values: 1x15}
      - {series: 'grapevine_aof_rewrite_failing{instance="a"}', values: 0x15}
      - {series: 'grapevine_snapshot_failing{instance="b"}', values: 0x15}
      - {series: 'grapevine_aof_rewrite_failing{instance="b"}', values: 1x15}
      - {series: 'grapevine_snapshot_failing{instance="c"}', values: 1 0x15}
    alert_rule_test:
      - {alertname: GrapevineSaveFailing, eval_time: 9m}
      - alertname: GrapevineSaveFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a cannot write a snapshot or rewrite its log."}
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: "b cannot write a snapshot or rewrite its log."}

  - name: a node has no majority for longer than an election
    interval: 1m
    input_series:
      - {series: 'grapevine_shared_keys_majority{instance="a"}', values: 1 0x3}
      - {series: 'grapevine_shared_keys_majority{instance="b"}', values: 1 0 1 1}
    alert_rule_test:
      - {alertname: GrapevineNoMajority, eval_time: 1m}
      - alertname: GrapevineNoMajority
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a reaches no majority of the voters, so its commands on keys fail."}

  - name: a voter stays down through a change of leader, and another restarts
    interval: 1m
    input_series:
      - {series: 'grapevine_voter_up{instance="b", voter="a"}', values: 1 0 0 stale}
      - {series: 'grapevine_voter_up{instance="c", voter="a"}', values: _x3 0x3}
      - {series: 'grapevine_voter_up{instance="c", voter="b"}', values: _x3 0 1 1}
    alert_rule_test:
      - {alertname: GrapevineVoterDown, eval_time: 3m}
      - alertname: GrapevineVoterDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, voter: a}
            exp_annotations: {summary: "The voter a does not vote, so fewer others can be spared."}

  - name: a voter stays behind, one keeps up and one is down
    interval: 1m
    input_series:
      - {series: 'grapevine_voter_lag_entries{instance="d", voter="a"}', values: 5000x6}
      - {series: 'grapevine_voter_up{instance="d", voter="a"}', values: 1x6}
      - {series: 'grapevine_voter_lag_entries{instance="d", voter="b"}', values: 20x6}
      - {series: 'grapevine_voter_up{instance="d", voter="b"}', values: 1x6}
      - {series: 'grapevine_voter_lag_entries{instance="d", voter="c"}', values: 5000x6}
      - {series: 'grapevine_voter_up{instance="d", voter="c"}', values: 0x6}
    alert_rule_test:
      - {alertname: GrapevineVoterBehind, eval_time: 4m}
      - alertname: GrapevineVoterBehind
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, voter: a}
            exp_annotations: {summary: "The voter a stays over 1000 entries behind the leader."}

  - name: a voter has stopped, and another waited briefly to found
    interval: 1m
    input_series:
      - {series: 'grapevine_shared_keys_problem{instance="a"}', values: 1x6}
      - {series: 'grapevine_shared_keys_problem{instance="b"}', values: 1 0x5}
    alert_rule_test:
      - {alertname: GrapevineSharedKeysProblem, eval_time: 4m}
      - alertname: GrapevineSharedKeysProblem
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a reports a problem with the shared keys."}

  - name: a node lacks the setting, beside a cluster that shares nothing
    interval: 1m
    input_series:
      - {series: 'grapevine_keys{instance="a", namespace="prod"}', values: 0x6}
      - {series: 'grapevine_keys{instance="b", namespace="prod"}', values: 7x6}
      - {series: 'grapevine_shared_keys_majority{instance="b", namespace="prod"}', values: 1x6}
      - {series: 'grapevine_keys{instance="c", namespace="test"}', values: 7x6}
    alert_rule_test:
      - {alertname: GrapevineKeysNotShared, eval_time: 4m}
      - alertname: GrapevineKeysNotShared
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, namespace: prod}
            exp_annotations: {summary: "a has keys of its own, while other nodes share theirs."}

  - name: a change of users reaches one node late, and another never
    interval: 1m
    input_series:
      - {series: 'grapevine_peers_with_other_users{instance="a"}', values: 1x11}
      - {series: 'grapevine_peers_with_other_users{instance="b"}', values: 1x2 0x9}
    alert_rule_test:
      - {alertname: GrapevineUsersDiffer, eval_time: 9m}
      - alertname: GrapevineUsersDiffer
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a has other users or passwords than some of its peers."}
