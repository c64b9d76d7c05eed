FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/memories UV_PYTHON_DOWNLOADS=never
WORKDIR /src

# Dependencies first, so that a change to the source reuses their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --all-extras --no-install-project
COPY . .
RUN uv sync --locked --no-dev --all-extras --no-editable

FROM python:3.11-slim
RUN groupadd --gid 10001 memories \
    && useradd --uid 10001 --gid 10001 --create-home --shell /usr/sbin/nologin memories \
    && install -d -o 10001 -g 10001 -m 0700 /data
COPY --from=build /opt/memories /opt/memories
# A login shell resets PATH, and must still find the commands.
RUN ln -s /opt/memories/bin/memories* /opt/memories/bin/seed-admin /usr/local/bin/

# MEMORIES_CONTAINER makes any command that starts as root drop to user 10001.
ENV PATH=/opt/memories/bin:$PATH MEMORIES_CONTAINER=1 HOST=:: DATABASE_PATH=/data/oauth.sqlite
# An embedding model is downloaded once, to the volume.
ENV HF_HOME=/data/models
WORKDIR /app
EXPOSE 8080

# No USER: a volume is mounted as root, so the entry point hands it over before it drops.
# No VOLUME: Railway refuses an image that declares one.
ENTRYPOINT ["/opt/memories/bin/python", "-I", "-m", "gateway.cli.container"]
CMD ["memories", "serve"]
