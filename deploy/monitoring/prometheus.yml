# Watches the nodes of docker-compose.yml or `grapevine dev`:
#     prometheus --config.file deploy/monitoring/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: grapevine # the rules expect this name
    # With a password:
    # authorization:
    #   credentials_file: /etc/prometheus/grapevine-password
    static_configs:
      - targets: ["127.0.0.1:8379", "127.0.0.1:8380", "127.0.0.1:8381"]
