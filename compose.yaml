# Two nodes on one PostgreSQL, with Prometheus and Grafana. Make ./secrets first: see docs/deployment.md.
# The nodes serve without TLS, so every port is published on loopback only.

x-confined: &confined
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging:
    driver: local # It rotates.

x-node: &node
  <<: *confined
  build: .
  environment:
    MUNINN_URL_FILE: /run/secrets/database_url
    MUNINN_REDIS_URL_FILE: ${REDIS_URL_FILE:-}
    MUNINN_QDRANT_URL: ${QDRANT_URL:-}
    MUNINN_QDRANT_API_KEY_FILE: /run/secrets/qdrant_key
  secrets: [database_url, redis_url, qdrant_key]
  networks: [storage, monitoring]
  read_only: true
  tmpfs: [/tmp]
  stop_grace_period: 45s # 25 s to drain, and 15 s to store what waits.
  depends_on:
    postgres:
      condition: service_healthy

services:
  node-1:
    <<: *node
    ports: ["127.0.0.1:3000:3000", "127.0.0.1:50051:50051"]

  node-2:
    <<: *node
    ports: ["127.0.0.1:3001:3000", "127.0.0.1:50052:50051"]

  postgres:
    <<: *confined
    image: postgres:17-trixie
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID] # It starts as root, to take over its volume.
    entrypoint: [sh, -c]
    command:
      - printenv FIRST_START > /docker-entrypoint-initdb.d/muninn.sql && exec docker-entrypoint.sh postgres
    environment:
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
      POSTGRES_INITDB_ARGS: --data-checksums --auth-host=scram-sha-256
      # The nodes get an ordinary role, because row-level security does not bind a superuser.
      FIRST_START: |
        \set password `cat /run/secrets/database_password`
        CREATE ROLE muninn LOGIN PASSWORD :'password';
        CREATE DATABASE muninn OWNER muninn;
    secrets: [postgres_password, database_password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [storage]
    shm_size: 256m
    stop_grace_period: 60s
    healthcheck:
      # Over TCP, which is closed until the first start has made the role.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=muninn]
      interval: 2s
      retries: 60

  redis:
    <<: *confined
    profiles: [redis]
    image: redis:7.4
    user: redis
    entrypoint: [sh, -c]
    # Nothing goes to disk, where an erasure would not reach it.
    command:
      - |
        exec redis-server - <<END
        requirepass $$(cat /run/secrets/redis_password)
        save ""
        END
    secrets: [redis_password]
    networks: [storage]

  qdrant:
    <<: *confined
    profiles: [qdrant]
    image: qdrant/qdrant:v1.21.0
    entrypoint: [sh, -c]
    command:
      - QDRANT__SERVICE__API_KEY=$$(cat /run/secrets/qdrant_key) exec ./entrypoint.sh
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    secrets: [qdrant_key]
    volumes: ["qdrant:/qdrant/storage"]
    networks: [storage]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/muninn_alerts.yml:/etc/prometheus/muninn_alerts.yml:ro
      - prometheus:/prometheus
    networks: [monitoring]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    secrets: [grafana_password]
    volumes:
      - ./monitoring/grafana/datasource.yml:/etc/grafana/provisioning/datasources/muninn.yml:ro
      - ./monitoring/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/muninn.yml:ro
      - ./monitoring/grafana-dashboard.json:/etc/grafana/dashboards/muninn.json:ro
      - grafana:/var/lib/grafana
    networks: [monitoring]
    ports: ["127.0.0.1:3030:3000"]

networks:
  storage:
    internal: true
  monitoring: {}

volumes:
  postgres: {}
  qdrant: {}
  prometheus: {}
  grafana: {}

secrets:
  postgres_password: {file: ./secrets/postgres_password}
  database_password: {file: ./secrets/database_password}
  database_url: {file: ./secrets/database_url}
  redis_password: {file: ./secrets/redis_password}
  redis_url: {file: ./secrets/redis_url}
  qdrant_key: {file: ./secrets/qdrant_key}
  grafana_password: {file: ./secrets/grafana_password}
