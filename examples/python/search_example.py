#!/usr/bin/python3
"""Creates a collection, writes three documents and searches them, over gRPC.

sudo apt-get install python3-grpcio python3-protobuf protobuf-compiler-grpc
fieldstone serve --data ./data &
examples/python/search_example.py 127.0.0.1:7700
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc

PROTO = Path(__file__).resolve().parents[2] / "proto"
COLLECTION = "birds"
BIRDS = [
    {"id": "heron", "title": "Grey heron", "body": "Stands still in shallow water, hunting fish."},
    {"id": "osprey", "title": "Osprey, the fish hawk", "body": "Dives feet first."},
    {"id": "swift", "title": "Common swift", "body": "Eats and sleeps on the wing."},
]


def generate_stubs(folder: str) -> None:
    """A real project does this once, in its build."""
    outputs = [f"--python_out={folder}", f"--grpc_python_out={folder}"]
    protos = sorted(PROTO.glob("fieldstone/v1/*.proto"))
    plugin = f"--plugin=protoc-gen-grpc_python={shutil.which('grpc_python_plugin')}"
    subprocess.run(["protoc", f"-I{PROTO}", plugin, *outputs, *map(str, protos)], check=True)
    sys.path.insert(0, folder)


def create(channel: grpc.Channel) -> None:
    from fieldstone.v1 import collection_pb2, collection_pb2_grpc

    schema = {"text_fields": [{"name": "title"}, {"name": "body"}]}
    request = collection_pb2.CreateCollectionRequest(
        collection={"name": COLLECTION, "schema": schema}
    )
    try:
        collection_pb2_grpc.CollectionServiceStub(channel).CreateCollection(request, timeout=10)
    except grpc.RpcError as error:
        if error.code() != grpc.StatusCode.ALREADY_EXISTS:
            raise


def upsert(channel: grpc.Channel) -> None:
    from fieldstone.v1 import document_pb2, document_pb2_grpc

    request = document_pb2.UpsertDocumentsRequest(
        collection=COLLECTION,
        documents=[{"json": json.dumps(bird)} for bird in BIRDS],
        wait_until_searchable=True,
    )
    response = document_pb2_grpc.DocumentServiceStub(channel).UpsertDocuments(request, timeout=10)
    for result in response.results:
        if result.HasField("error"):
            sys.exit(f"{result.id} was refused: {result.error.message}")


def search(channel: grpc.Channel, query: str) -> None:
    from fieldstone.v1 import search_pb2, search_pb2_grpc

    request = search_pb2.SearchRequest(
        collection=COLLECTION, query=query, view="DOCUMENT_VIEW_FIELDS"
    )
    for hit in search_pb2_grpc.SearchServiceStub(channel).Search(request, timeout=10).hits:
        print(f"{hit.score:.3f} {hit.id}: {hit.document.fields['title']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("server", help="HOST:PORT of `fieldstone serve` or a broker")
    parser.add_argument("query", nargs="?", default="fishing")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as stubs, grpc.insecure_channel(args.server) as channel:
        generate_stubs(stubs)
        create(channel)
        upsert(channel)
        search(channel, args.query)


if __name__ == "__main__":
    main()
