#!/usr/bin/env python3
"""Trains LightGBM on a LETOR file, then reranks other queries over gRPC and prints a TREC run.

sudo apt-get install python3-grpcio python3-protobuf python3-venv protobuf-compiler-grpc
python3 -m venv --system-site-packages venv && venv/bin/pip install lightgbm
fieldstone serve --data ./data &
fieldstone features --queries train.tsv --qrels qrels.txt > train.letor
venv/bin/python examples/python/rerank_example.py 127.0.0.1:7700 train.letor test.tsv > run.txt
"""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import grpc
import lightgbm
import numpy
from search_example import generate_stubs

# As many as `fieldstone features` gives by default.
CANDIDATES = 100
# Small trees and few of them, as suits some hundreds of judged queries.
TRAINING = {
    "objective": "lambdarank",
    "num_iterations": 100,
    "learning_rate": 0.05,
    "num_leaves": 7,
    "min_data_in_leaf": 50,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}


def train(letor: Path) -> lightgbm.Booster:
    header, *lines = letor.read_text(encoding="utf-8").splitlines()
    rows = [line.partition("#")[0].split() for line in lines]
    hits = lightgbm.Dataset(
        numpy.array([[float(pair.partition(":")[2]) for pair in row[2:]] for row in rows]),
        label=[int(row[0]) for row in rows],
        group=[len(list(query)) for _, query in itertools.groupby(row[1] for row in rows)],
        feature_name=[pair.partition(":")[2] for pair in header.split()[1:]],
    )
    return lightgbm.train(TRAINING, hits)


def rerank(
    channel: grpc.Channel, model: lightgbm.Booster, collection: str, query: str
) -> Iterator[tuple[str, float]]:
    from fieldstone.v1 import search_pb2, search_pb2_grpc

    request = search_pb2.ExtractFeaturesRequest(
        search={"collection": collection, "query": query, "plain": True, "page_size": CANDIDATES}
    )
    features = search_pb2_grpc.SearchServiceStub(channel).ExtractFeatures(request, timeout=10)
    if list(features.names) != model.feature_name():
        sys.exit("the LETOR file has other features than this collection")
    if features.rows:
        scores = model.predict(numpy.array([row.values for row in features.rows]))
        # Stable, so hits that the model cannot tell apart keep the server's order.
        for place in numpy.argsort(-scores, kind="stable"):
            yield features.rows[place].id, scores[place]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("server", help="HOST:PORT of `fieldstone serve` or a broker")
    parser.add_argument("letor", type=Path, help="from `fieldstone features`, to train on")
    parser.add_argument("queries", type=Path, help="lines of id<TAB>text, to rerank")
    parser.add_argument("--collection", default="default")
    args = parser.parse_args()
    model = train(args.letor)
    with tempfile.TemporaryDirectory() as stubs, grpc.insecure_channel(args.server) as channel:
        generate_stubs(stubs)
        for line in args.queries.read_text(encoding="utf-8").splitlines():
            query_id, _, text = line.partition("\t")
            for rank, (hit, score) in enumerate(rerank(channel, model, args.collection, text), 1):
                print(query_id, "Q0", hit.replace(" ", "%20"), rank, score, "lightgbm")


if __name__ == "__main__":
    main()
