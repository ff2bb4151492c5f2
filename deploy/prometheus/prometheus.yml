# Scrapes a bus on this machine. For an existing Prometheus, copy the job and the rules.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: wsmb
    static_configs:
      # The admin port of each bus. From another host, it can be reached only if `admin.listen` allows that.
      - targets: ["127.0.0.1:9464"]
