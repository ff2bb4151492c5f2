# Scrapes a bus on this machine: prometheus --config.file=deploy/prometheus.yml
# For an existing Prometheus, copy the job.

scrape_configs:
  - job_name: wsmb
    scrape_interval: 15s
    static_configs:
      # The admin port of each bus. From another host, it can be reached only if `admin.listen` allows that.
      - targets: ["127.0.0.1:9464"]
