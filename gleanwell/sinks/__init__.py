"""Where rows go: files, S3, SQL tables, Kafka and webhooks."""
