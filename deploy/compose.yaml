# Every service in one container, with reviews kept in SQLite on a volume:
#
#   echo "PRPARTY_API_TOKENS=$(openssl rand -hex 24)" > deploy/.env
#   docker compose -f deploy/compose.yaml up --build --wait
#
# Any other PRPARTY_* or OTEL_* setting goes into deploy/.env too.
name: prparty

services:
  prparty:
    image: ${PRPARTY_IMAGE:-prparty:dev}
    pull_policy: never
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file:
      - path: .env
        required: false
    environment:
      PRPARTY_API_TOKENS: ${PRPARTY_API_TOKENS:?put a token of 16 or more characters in deploy/.env}
    ports:
      # Tokens and code travel in the clear, so other machines should come through a proxy with TLS.
      - 127.0.0.1:${PRPARTY_HTTP_PORT:-8080}:8080
      - 127.0.0.1:${PRPARTY_GRPC_PORT:-50051}:50051
    volumes:
      - data:/var/lib/prparty
    tmpfs:
      - /tmp
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 4g
    restart: unless-stopped
    stop_grace_period: 75s
    healthcheck:
      test: [CMD, python3, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
      interval: 5s
      timeout: 5s
      start_period: 60s

volumes:
  data:
