# See docs/deployment.md.

FROM python:3.11-slim-trixie AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src ./src
ARG EXTRAS=models,openai,postgres,qdrant,redis,server
RUN python -m venv /opt/muninn \
    && /opt/muninn/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"
# A first write downloads the default model, so that a container needs no network to start.
RUN HF_HOME=/opt/models /opt/muninn/bin/muninn remember --url :memory: "The model works." \
    && chmod -R a+rX /opt/models

FROM python:3.11-slim-trixie
# curl is for the health check, and PostgreSQL's client for `muninn backup` and `muninn restore`.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home muninn \
    && install -d -o muninn -g muninn -m 700 /data
COPY --from=build /opt/muninn /opt/muninn
COPY --from=build /opt/models /opt/models
ENV PATH=/opt/muninn/bin:$PATH \
    HF_HOME=/opt/models \
    MUNINN_DATA_DIR=/data \
    MUNINN_SERVER_HOST=0.0.0.0
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 3000 50051
# The second try is for a server with a certificate, which will not be for this address.
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD at="127.0.0.1:${MUNINN_SERVER_REST_PORT:-${MUNINN_REST_PORT:-3000}}/api/readyz"; \
    curl -fs -m 4 --noproxy '*' "http://$at" || curl -fsk -m 4 --noproxy '*' "https://$at"
ENTRYPOINT ["muninn"]
# Docker cannot publish a container's loopback. So the ports are open, and plain until a certificate is set.
CMD ["serve", "--behind-tls-proxy"]
