"""The archive's volume in S3, or in any store that speaks its protocol. The usual AWS variables configure it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from gleanwell.schemas.runs import Location
from gleanwell.store.database import CONNECT_SECONDS, StoreError


class Bucket:
    def __init__(self, address: str) -> None:
        self._address = address
        self._name, _, prefix = address.removeprefix("s3://").partition("/")
        self._prefix = prefix.strip("/") + "/" if prefix.strip("/") else ""

    def append(self, folder: str, writer: str, data: bytes) -> tuple[str, int]:
        """Objects cannot grow, so each batch is a segment."""
        segment = f"{folder}/{writer}-{uuid.uuid4().hex[:12]}.warc.zst"
        with self._talking() as client:
            client.put_object(Bucket=self._name, Key=self._prefix + segment, Body=data)
        return segment, 0

    def upload(self, name: str, path: str) -> None:
        with self._talking() as client:
            client.upload_file(path, self._name, self._prefix + name)

    def read(self, location: Location) -> bytes:
        span = f"bytes={location.offset}-{location.offset + location.length - 1}"
        with self._talking() as client:
            reply = client.get_object(Bucket=self._name, Key=self._prefix + location.segment, Range=span)
            return bytes(reply["Body"].read())

    def delete(self, folder: str) -> None:
        with self._talking() as client:
            listing = client.get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=self._name, Prefix=f"{self._prefix}{folder}/"):
                if keys := [{"Key": entry["Key"]} for entry in page.get("Contents", [])]:
                    client.delete_objects(Bucket=self._name, Delete={"Objects": keys})

    @cached_property
    def _client(self) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(connect_timeout=CONNECT_SECONDS, retries={"mode": "standard"})
        return boto3.session.Session().client("s3", config=config)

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
