# A site, two workers, PostgreSQL and Redis. docs/production.md says what goes in deploy/.env.
name: qloop

x-qloop: &qloop
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  env_file: .env
  environment:
    DATABASE_URL: postgres://qloop:${POSTGRES_PASSWORD:?Set it in deploy/.env}@postgres/qloop
    REDIS_URL: redis://redis
    QLOOP_SECRET_KEY: ${QLOOP_SECRET_KEY:?Set it in deploy/.env}
  volumes:
    - data:/data # the copies that are made before a migration
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  site:
    <<: *qloop
    command: serve --no-worker --host 0.0.0.0
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *qloop
    command: worker
    scale: 2
    healthcheck:
      disable: true # a worker serves nothing; the site's check fails when none is left

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: qloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username qloop
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", ""] # it carries only news, and stores nothing
    healthcheck:
      test: redis-cli ping
      interval: 5s

volumes:
  data:
  postgres:
