apiVersion: 1

providers:
  - name: wsmb
    folder: wsmb
    type: file
    options:
      path: /etc/grafana/dashboards/wsmb
