# docs/operating.md says what to do about each alert. The rules take the nodes of one
# job, and of one namespace if there is such a label, to be one cluster.
groups:
  - name: grapevine-mesh
    rules:
      - alert: GrapevineNodeDown
        expr: up{job="grapevine"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not serve its metrics."

      # A pod that is gone has no series, not even up. Set the 3 to the number of nodes that you
      # run. The second count keeps the alert firing for a day after the last pod has gone.
      - alert: GrapevineTooFewMembers
        expr: |
          (
            count by (job, namespace) (up{job="grapevine"})
            or 0 * count by (job, namespace) (last_over_time(up{job="grapevine"}[1d]))
          ) < 3
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Only {{ $value }} of the cluster's nodes exist."

      # Catches what peer_up cannot: a node that never met the others, or has forgotten them.
      - alert: GrapevineMeshSplit
        expr: grapevine_mesh_links + 1 < on (job, namespace) group_left count by (job, namespace) (grapevine_mesh_links)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not linked to all running nodes."

      - alert: GrapevineMessagesLost
        expr: increase(grapevine_mesh_gaps_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Subscribers of {{ $labels.instance }} may have missed messages."

      # Fires well within the default replay-age, while the link can still resume.
      - alert: GrapevinePeerDown
        expr: grapevine_peer_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no link to {{ $labels.peer }}."

      - alert: GrapevinePeerRelayed
        expr: grapevine_peer_relayed == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reaches {{ $labels.peer }} only through another node."

      # Time rather than records, of which a busy link always has many under way.
      - alert: GrapevinePeerSlow
        expr: grapevine_peer_round_trip_seconds > 0.5 and grapevine_peer_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A round trip from {{ $labels.instance }} to {{ $labels.peer }} takes over half a second."

      # A rolling restart opens each link once.
      - alert: GrapevineLinksFlapping
        expr: increase(grapevine_mesh_links_opened_total[15m]) > 5 * (grapevine_mesh_links + 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The links of {{ $labels.instance }} keep closing."

  - name: grapevine-clients
    rules:
      - alert: GrapevinePublishersHeld
        expr: avg_over_time(grapevine_publishers_held[5m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Publishers on {{ $labels.instance }} mostly wait for a slow peer or disk."

      - alert: GrapevineSubscribersDropped
        expr: increase(grapevine_clients_closed_total{reason="pending_messages"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} closed subscribers that fell behind."

      - alert: GrapevineClientsNearLimit
        expr: grapevine_clients > 0.9 * grapevine_clients_limit
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is above 90% of maxclients."

      - alert: GrapevineAuthFailures
        expr: rate(grapevine_auth_failures_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Clients keep giving {{ $labels.instance }} a wrong password."

      - alert: GrapevineUsersDiffer
        expr: grapevine_peers_with_other_users > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has other users or passwords than some of its peers."

      - alert: GrapevineCertificateExpiring
        expr: grapevine_tls_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has under 14 days left."

  - name: grapevine-keys
    rules:
      - alert: GrapevineKeysNearLimit
        expr: grapevine_keys_bytes > 0.9 * (grapevine_keys_limit_bytes > 0) unless grapevine_keys_evictable == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is above 90% of maxmemory."

      - alert: GrapevineWritesRefused
        expr: grapevine_writes_refused == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses writes because its disk is failing."

      - alert: GrapevineSaveFailing
        expr: grapevine_snapshot_failing == 1 or grapevine_aof_rewrite_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write a snapshot or rewrite its log."

  - name: grapevine-shared-keys
    rules:
      - alert: GrapevineNoMajority
        expr: grapevine_shared_keys_majority == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} reaches no majority of the voters, so its commands on keys fail."

      # The leader reports on the voters. Leaving its labels out lets an alert outlast an election.
      - alert: GrapevineVoterDown
        expr: min by (job, namespace, voter) (last_over_time(grapevine_voter_up[1m])) == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "The voter {{ $labels.voter }} does not vote, so fewer others can be spared."

      - alert: GrapevineVoterBehind
        expr: max by (job, namespace, voter) (grapevine_voter_lag_entries and grapevine_voter_up == 1) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The voter {{ $labels.voter }} stays over 1000 entries behind the leader."

      - alert: GrapevineSharedKeysProblem
        expr: grapevine_shared_keys_problem == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reports a problem with the shared keys."

      - alert: GrapevineKeysNotShared
        expr: (grapevine_keys unless grapevine_shared_keys_majority) and on (job, namespace) grapevine_shared_keys_majority
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has keys of its own, while other nodes share theirs."
