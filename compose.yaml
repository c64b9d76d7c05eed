# Two replicas on one PostgreSQL, behind nginx. docs/guides/postgresql.md says how to start it.
name: memories

x-replica: &replica
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:8080}
    AUTH_SECRET: ${AUTH_SECRET:?give it 32 or more random characters}
    DATABASE_URL: postgresql://memories:${POSTGRES_PASSWORD:?give it random letters and digits}@postgres/memories
    MEMORIES_CENTER_VAULT_PASSWORD: ${MEMORIES_CENTER_VAULT_PASSWORD:?give it a random password}
    MEMORIES_CENTER_ADMIN_TOKEN: ${MEMORIES_CENTER_ADMIN_TOKEN:-}
    MEMORIES_EMBEDDING_MODEL: ${MEMORIES_EMBEDDING_MODEL-sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
    TRUST_PROXY: ${TRUST_PROXY:-1}
  volumes:
    - models:/data
  depends_on:
    postgres: { condition: service_healthy }

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: memories
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?give it random letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which opens only once the first start has made the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memories]
      interval: 2s
      retries: 30

  memories-1: *replica
  memories-2: *replica

  proxy:
    image: nginx:stable-alpine
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    configs:
      - source: proxy
        target: /etc/nginx/conf.d/default.conf
    # nginx looks the replicas up once, so it restarts when they are replaced.
    depends_on:
      memories-1: { condition: service_started, restart: true }
      memories-2: { condition: service_started, restart: true }

configs:
  proxy:
    content: |
      upstream memories {
          server memories-1:8080 fail_timeout=2s;
          server memories-2:8080 fail_timeout=2s;
          keepalive 16;
      }
      server {
          listen 8080;
          access_log off;  # It would record query strings.
          client_max_body_size 0;  # Memories has a limit for each route.
          location / {
              proxy_pass http://memories;
              proxy_http_version 1.1;
              proxy_request_buffering off;
              proxy_connect_timeout 2s;
              proxy_set_header Connection "";
              proxy_set_header Host $$http_host;
              proxy_set_header X-Forwarded-For $$proxy_add_x_forwarded_for;
              error_page 502 504 = @unavailable;
          }
          location @unavailable {
              types {}
              default_type application/json;
              add_header Retry-After 5 always;
              return 503 '{"error":"temporarily_unavailable","error_description":"No replica answered."}';
          }
      }

volumes:
  postgres:
  models:
