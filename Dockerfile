FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
# The lock pins the tools for development too, so it serves here only to choose versions.
RUN grep -oE '^[a-z0-9][^\\]+' requirements.lock > /tmp/versions.txt \
    && python -m venv /opt/dropless \
    && /opt/dropless/bin/pip install --no-cache-dir --constraint /tmp/versions.txt .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home --home-dir /var/lib/dropless --shell /usr/sbin/nologin dropless
COPY --from=build /opt/dropless /opt/dropless
ENV PATH=/opt/dropless/bin:$PATH DROPLESS_DATA_DIR=/var/lib/dropless MALLOC_ARENA_MAX=2
USER 10001
VOLUME /var/lib/dropless
EXPOSE 8000
CMD ["dropless", "serve", "--host", "0.0.0.0"]
