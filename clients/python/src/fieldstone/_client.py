"""Connects to a server, and manages its collections."""

import os
from collections.abc import Iterable, Mapping
from typing import Literal, Self, TypeAlias, get_args

from fieldstone._channel import open_channel
from fieldstone._collection import Collection
from fieldstone._documents import check_many
from fieldstone._errors import AlreadyExistsError
from fieldstone._retry import checked_timeout
from fieldstone._stubs import Stubs
from fieldstone.v1 import collection_pb2

AttributeType: TypeAlias = Literal["keyword", "number", "integer", "boolean", "time"]


class Client:
    """A connection to `fieldstone serve` or a broker, made at the first call. Thread-safe.

    `tls` trusts the usual public authorities, and `tls_ca` those in a PEM file instead. `api_key`
    defaults to the variable FIELDSTONE_API_KEY. Without TLS it is sent only to loopback, unless
    `allow_plaintext_key` is set. `timeout` is the seconds that a call may take, retries included.
    """

    def __init__(
        self,
        address: str,
        *,
        tls: bool = False,
        tls_ca: str | os.PathLike[str] | None = None,
        api_key: str | None = None,
        allow_plaintext_key: bool = False,
        timeout: float = 10,
    ) -> None:
        key = os.environ.get("FIELDSTONE_API_KEY", "") if api_key is None else api_key
        self._channel = open_channel(
            address,
            tls=tls,
            tls_ca=tls_ca,
            key=key.strip(),
            allow_plaintext_key=allow_plaintext_key,
            timeout=checked_timeout(timeout),
        )
        self.stubs = Stubs(self._channel, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the calls that are under way."""
        self._channel.close()

    def collection(self, name: str = "default") -> Collection:
        """Makes no call. A collection that is missing is created by the first upsert or load."""
        return Collection(self.stubs, name)

    def create_collection(
        self,
        name: str,
        *,
        text_fields: Iterable[str] = (),
        attributes: Mapping[str, AttributeType] | None = None,
        language: str = "english",
        exist_ok: bool = False,
        timeout: float | None = None,
    ) -> Collection:
        """Creates a collection, by default with the text fields title, summary, headings and body.

        With `exist_ok`, one that has the name already is returned, whatever its schema.
        """
        check_many(text_fields, "text_fields")
        schema = collection_pb2.Schema(language=language)
        for text_field in text_fields:
            schema.text_fields.add(name=text_field)
        for attribute, kind in (attributes or {}).items():
            if kind not in get_args(AttributeType):
                raise ValueError(f"{attribute!r} needs one of the types {get_args(AttributeType)}")
            schema.attributes.add(name=attribute, type=f"ATTRIBUTE_TYPE_{kind.upper()}")
        request = collection_pb2.CreateCollectionRequest(
            collection=collection_pb2.Collection(name=name, schema=schema)
        )
        method = self.stubs.collections.CreateCollection
        try:
            self.stubs.call(method, request, idempotent=exist_ok, timeout=timeout)
        except AlreadyExistsError:
            if not exist_ok:
                raise
        return self.collection(name)

    def list_collections(self, *, timeout: float | None = None) -> list[collection_pb2.Collection]:
        """Returns all that the key may see, in order of name. `timeout` is for each thousand."""
        method = self.stubs.collections.ListCollections
        request = collection_pb2.ListCollectionsRequest()
        collections: list[collection_pb2.Collection] = []
        while True:
            page = self.stubs.call(method, request, idempotent=True, timeout=timeout)
            collections += page.collections
            if not page.next_page_token:
                return collections
            request.page_token = page.next_page_token

    def delete_collection(self, name: str, *, timeout: float | None = None) -> None:
        """Deletes a collection and all its documents."""
        request = collection_pb2.DeleteCollectionRequest(name=name)
        # A second attempt could delete a collection that has taken the name since the first.
        method = self.stubs.collections.DeleteCollection
        self.stubs.call(method, request, idempotent=False, timeout=timeout)
