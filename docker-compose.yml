# Needs POSTGRES_PASSWORD and REDIS_PASSWORD in a file named .env. See docs/deployment.md.
name: dropless

x-dropless: &dropless
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Any other DROPLESS_ variable in .env reaches every service.
  env_file: [.env]
  environment:
    DATABASE_URL: postgres://dropless:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/dropless
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis/0
    DROPLESS_LOG_FORMAT: json
  volumes: ["data:/var/lib/dropless"]
  depends_on:
    prepare: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checked: &checked
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 30s

services:
  prepare:
    <<: *dropless
    command: [dropless, prepare]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *dropless
    command: [dropless, web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *checked
      test: [CMD, dropless, ready, --port, "8000"]

  worker:
    <<: *dropless
    command: [dropless, worker, --no-scheduler, --probe-port, "8001"]
    deploy: {replicas: 2}
    healthcheck:
      <<: *checked
      test: [CMD, dropless, ready, --port, "8001"]

  scheduler:
    <<: *dropless
    command: [dropless, scheduler, --probe-port, "8002"]
    healthcheck:
      <<: *checked
      test: [CMD, dropless, ready, --port, "8002"]

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment:
      POSTGRES_USER: dropless
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checked
      # Over TCP, because the image's first start answers on the Unix socket before it is ready.
      test: [CMD, pg_isready, --quiet, --host, 127.0.0.1, --username, dropless]

  redis:
    image: redis:7
    # A message only wakes a worker, so nothing here needs to outlive a restart.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}"]
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}
    healthcheck:
      <<: *checked
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

volumes:
  data:
  database:
