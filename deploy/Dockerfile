# From the repository's root:  docker build -f deploy/Dockerfile -t qloop .
FROM python:3.14-slim-trixie AS build
COPY . /source
RUN python -m venv /opt/qloop && /opt/qloop/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.14-slim-trixie
# pg_dump copies a PostgreSQL database before a migration. It must be at least as new as the server.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home qloop \
    && install --directory --owner qloop --mode 700 /data
COPY --from=build /opt/qloop /opt/qloop
ENV PATH=/opt/qloop/bin:$PATH QLOOP_DATA_DIR=/data
USER qloop
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz', timeout=8)"]
ENTRYPOINT ["qloop"]
CMD ["serve", "--host", "0.0.0.0"]
