# One image for every Airflow component of docker-compose.yaml.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium tini \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/source
RUN pip install --no-cache-dir --constraint /tmp/source/constraints.txt "/tmp/source[celery,kafka,parquet,postgres,s3]" \
    && rm -rf /tmp/source

RUN useradd --create-home gleanwell && install --directory --owner gleanwell /var/lib/gleanwell
USER gleanwell
WORKDIR /home/gleanwell

# Airflow and Chromium start children, which something has to reap.
ENTRYPOINT ["tini", "--"]
