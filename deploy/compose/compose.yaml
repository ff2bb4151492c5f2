# A bus before the sample shop, with a broker, a database and dashboards:
#
#   ./make-passwords && docker compose up --build --detach

name: wsmb

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-wsmb: &wsmb
  <<: *service
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  read_only: true
  cap_drop: [ALL]

services:
  wsmb:
    <<: *wsmb
    environment:
      WSMB_TOKEN: ${WSMB_TOKEN:?run ./make-passwords}
      # The database has no published port, and this network does not leave the machine.
      DATABASE: postgres://wsmb:${POSTGRES_PASSWORD:?run ./make-passwords}@postgres/wsmb?sslmode=disable
      BROKER: amqp://wsmb:${RABBITMQ_PASSWORD:?run ./make-passwords}@rabbitmq/%2f
      SHOP: http://shop:8081
    volumes:
      - ./wsmb:/etc/wsmb:ro
      - wsmb:/var/lib/wsmb
    ports:
      - "${WSMB_ADDRESS:-127.0.0.1}:8080:8080"
      - "127.0.0.1:9464:9464"
    # Longer than `limits.drain_timeout`: a kill leaves the attempts in flight in doubt.
    stop_grace_period: 90s
    depends_on:
      postgres: {condition: service_healthy}
      rabbitmq: {condition: service_started}
      shop: {condition: service_started}

  # It stands in for your own service.
  shop:
    <<: *wsmb
    command: [demo, --shop-only, --shop, "0.0.0.0:8081"]
    healthcheck: {disable: true}

  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: wsmb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-passwords}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, wsmb]
      interval: 5s
      start_period: 60s

  rabbitmq:
    <<: *service
    image: rabbitmq:4.2-management
    # The broker files its queues under its host's name, so with a random one each new container would start empty.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: wsmb
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run ./make-passwords}
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    ports:
      - "127.0.0.1:5672:5672"
      - "127.0.0.1:15672:15672"

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    cap_drop: [ALL]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports:
      - "127.0.0.1:9090:9090"

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    cap_drop: [ALL]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./make-passwords}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/wsmb/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      PROMETHEUS_URL: http://prometheus:9090
    volumes:
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/dashboards:/etc/grafana/dashboards/wsmb:ro
      - grafana:/var/lib/grafana
    ports:
      - "127.0.0.1:3000:3000"

volumes:
  wsmb:
  postgres:
  rabbitmq:
  prometheus:
  grafana:
