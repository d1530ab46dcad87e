"""The archive's volume in S3, or in any store that speaks its protocol. The usual AWS variables configure it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any

from gleanwell.schemas.runs import Location
from gleanwell.settings import Settings
from gleanwell.store.database import CONNECT_SECONDS, StoreError


class Bucket:
    def __init__(self, address: str, archive_settings: Settings | None = None) -> None:
        self._address, self._settings = address, archive_settings
        self._name, _, prefix = address.removeprefix("s3://").partition("/")
        self._prefix = prefix.strip("/") + "/" if prefix.strip("/") else ""

    def append(self, folder: str, writer: str, data: bytes) -> tuple[str, int]:
        """Objects cannot grow, so each batch is a segment."""
        segment = f"{folder}/{writer}-{uuid.uuid4().hex[:12]}.warc.zst"
        with self._talking() as client:
            client.put_object(Bucket=self._name, Key=self._prefix + segment, Body=data)
        return segment, 0

    def put(self, segment: str, content: IO[bytes]) -> None:
        with self._talking() as client:
            client.upload_fileobj(content, self._name, self._prefix + segment)

    def read(self, location: Location) -> bytes:
        span = f"bytes={location.offset}-{location.offset + location.length - 1}"
        with self._talking() as client:
            reply = client.get_object(Bucket=self._name, Key=self._prefix + location.segment, Range=span)
            return bytes(reply["Body"].read())

    def delete(self, folder: str) -> None:
        with self._talking() as client:
            listing = client.get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=self._name, Prefix=f"{self._prefix}{folder}/"):
                keys = [{"Key": entry["Key"]} for entry in page.get("Contents", [])]
                reply = client.delete_objects(Bucket=self._name, Delete={"Objects": keys}) if keys else {}
                # S3 answers 200 even where it has refused some of the keys.
                if refused := reply.get("Errors"):
                    cause = f"{self._address} refused to delete {refused[0].get('Key')}: {refused[0].get('Code')}."
                    raise StoreError(cause, "Check the bucket's policy and locks, and prune again.")

    @cached_property
    def _client(self) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(connect_timeout=CONNECT_SECONDS, retries={"mode": "standard"})
        own = {}
        if settings := self._settings:
            own = {
                "endpoint_url": settings.archive_endpoint,
                "aws_access_key_id": settings.archive_key,
                "aws_secret_access_key": settings.archive_secret,
            }
        return boto3.session.Session().client("s3", config=config, **own)

    @contextmanager
    def _talking(self) -> Iterator[Any]:
        try:
            from boto3.exceptions import Boto3Error
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise StoreError("S3 needs boto3.", "Run `pip install boto3`.") from None
        try:
            yield self._client
        except (Boto3Error, BotoCoreError, ClientError) as error:
            advice = "Check the bucket, AWS_ENDPOINT_URL and the AWS credentials."
            raise StoreError(f"{self._address} cannot be used: {str(error).rstrip('.')}.", advice) from error
