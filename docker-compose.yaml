# Gleanwell on Airflow's CeleryExecutor. No secret has a default: docs/deployment.md shows how to make `.env`.
name: gleanwell

x-checks: &checks
  interval: 30s
  timeout: 20s
  retries: 5
  start_period: 90s
  start_interval: 3s

x-environment: &environment
  AIRFLOW__API__BASE_URL: ${PUBLIC_URL:-http://localhost:8080}
  AIRFLOW__API__SECRET_KEY: ${API_SECRET:?is missing from .env}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?is missing from .env}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?is missing from .env}@redis:6379/0
  AIRFLOW__CELERY__WORKER_CONCURRENCY: ${WORKER_CONCURRENCY:-4}
  AIRFLOW__CORE__DAGS_FOLDER: /opt/dags
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?is missing from .env}
  AIRFLOW__CORE__LOAD_EXAMPLES: "False"
  # The first start makes up the admin's password, and keeps it in this file.
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /var/lib/gleanwell/passwords.json
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: &airflow-database postgresql+psycopg://gleanwell:${POSTGRES_PASSWORD:?is missing from .env}@postgres:5432/airflow
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC: *airflow-database
  AIRFLOW__LOGGING__BASE_LOG_FOLDER: /var/lib/gleanwell/logs
  # A dead worker's task is tried again when its lease on the run ends, and not after five minutes.
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: "60"
  # These are for your own s3:// sinks. The archive has a service and a key of its own.
  AWS_ACCESS_KEY_ID:
  AWS_DEFAULT_REGION: ${AWS_DEFAULT_REGION:-us-east-1}
  AWS_ENDPOINT_URL:
  AWS_SECRET_ACCESS_KEY:
  GLEANWELL_ALERT_URLS:
  GLEANWELL_ALERT_WEBHOOK:
  GLEANWELL_ARCHIVE: s3://gleanwell/archive
  GLEANWELL_ARCHIVE_ENDPOINT: http://s3:8333
  GLEANWELL_ARCHIVE_KEY: gleanwell
  GLEANWELL_ARCHIVE_SECRET: ${S3_SECRET:?is missing from .env}
  GLEANWELL_CONTACT:
  GLEANWELL_DAG_WORKERS: ${GLEANWELL_DAG_WORKERS:-2}
  GLEANWELL_DATABASE: postgresql://gleanwell:${POSTGRES_PASSWORD}@postgres:5432/gleanwell
  GLEANWELL_HOME: /var/lib/gleanwell
  GLEANWELL_MODEL:
  OPENAI_API_KEY:
  OPENAI_BASE_URL:

x-component: &component
  build: .
  environment: *environment
  # Airflow starts children, which something has to reap.
  init: true
  # The API server answers only under the path of PUBLIC_URL, so the workers have to call it there.
  entrypoint:
    - sh
    - -c
    - |
      path=$$(printf %s "$$AIRFLOW__API__BASE_URL" | sed -E 's|^[^/]*//[^/]*||; s|/+$$||')
      export AIRFLOW__CORE__EXECUTION_API_SERVER_URL="http://api-server:8080$$path/execution/"
      exec "$$@"
    - sh
  # File sinks land here, where the host can read them.
  working_dir: /exports
  volumes:
    - &exports ${EXPORTS:-./exports}:/exports
    - ./dags:/opt/dags:ro
    - home:/var/lib/gleanwell
  restart: unless-stopped
  depends_on:
    exports: {condition: service_completed_successfully}
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
    s3: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: gleanwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    configs:
      - {source: airflow-database, target: /docker-entrypoint-initdb.d/airflow.sql}
    volumes: [postgres:/var/lib/postgresql/data]
    restart: unless-stopped
    healthcheck:
      <<: *checks
      # Over TCP, which is closed until the databases have been made.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gleanwell]

  redis:
    image: redis:7
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, -e, ping]

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for a key, so the other parts listen on the container's loopback.
    command: [server, -s3, -dir=/data, -ip=127.0.0.1, -s3.ip.bind=0.0.0.0, -volume.max=0, -master.volumeSizeLimitMB=1024]
    environment:
      AWS_ACCESS_KEY_ID: gleanwell
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET}
    volumes: [s3:/data]
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  # Docker makes a missing folder as root, and Gleanwell could not write to it.
  exports:
    build: .
    user: root
    command: [chown, gleanwell, /exports]
    volumes: [*exports]

  migrate:
    <<: *component
    command: [airflow, db, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *component
    command: [airflow, api-server]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import httpx; httpx.get('http://api-server:8080/api/v2/version').raise_for_status()"]

  scheduler:
    <<: *component
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *checks
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *component
    command: [airflow, dag-processor]
    healthcheck:
      <<: *checks
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  # Brings schedules that were set on any machine to the one that parses DAGs.
  manifest:
    <<: *component
    command: [gleanwell, manifest, --watch]
    healthcheck:
      <<: *checks
      test: [CMD, gleanwell, manifest]

  worker:
    <<: *component
    command: [airflow, celery, worker, --skip-serve-logs]
    deploy: {replicas: 2}
    shm_size: 1gb
    healthcheck:
      <<: *checks
      test:
        - CMD-SHELL
        - celery --app airflow.providers.celery.executors.celery_executor.app inspect ping -t 10 -d "celery@$$(hostname)"

configs:
  airflow-database:
    content: CREATE DATABASE airflow;

volumes:
  home:
  postgres:
  s3:
