"""Checks `fieldstone eval` against trec_eval, query by query. Takes the program's path."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Mapping
from pathlib import Path

import pytrec_eval

PROGRAM = sys.argv.pop(1)
# Each measure's name in `fieldstone eval` and in trec_eval.
MEASURES = {
    "ndcg10": "ndcg_cut_10",
    "ndcg3": "ndcg_cut_3",
    "ndcg": "ndcg",
    "mrr": "recip_rank",
    "map": "map",
    "map20": "map_cut_20",
    "p10": "P_10",
    "p200": "P_200",
    "recall5": "recall_5",
    "recall100": "recall_100",
    "recall": "set_recall",
    "first": "success_1",
}
DOCUMENTS = [f"d{number}" for number in range(150)]
WORDS = [f"w{number}" for number in range(30)]

Qrels = Mapping[str, Mapping[str, int]]
Run = Mapping[str, Mapping[str, float]]


def run_fieldstone(*arguments: str | Path) -> str:
    return subprocess.check_output([PROGRAM, *arguments], text=True)


def make_random_qrels(rng: random.Random) -> Qrels:
    """Queries 0 to 59, with graded, zero and negative judgments, some of unknown documents."""
    kinds = ([1], [0], [-1, 0], [-1, 0, 1, 2, 3], [1, 8], [0, 0, 0, 1])
    return {
        str(query): {
            document: rng.choice(kinds[query % len(kinds)])
            for document in rng.sample([*DOCUMENTS, "x", "y"], rng.choice([1, 5, 40, 140]))
        }
        for query in range(60)
    }


class ReferenceTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, lines: list[str]) -> Path:
        (self.directory / name).write_text("\n".join(lines))
        return self.directory / name

    def check(self, qrels: Qrels, run: Run, *flags: str | Path) -> None:
        lines = [f"{q} 0 {d} {grade}" for q, grades in qrels.items() for d, grade in grades.items()]
        measures = [f"--measure={name}" for name in MEASURES]
        flags = (*flags, *measures, "--qrels", self.write("qrels", lines))
        actual = json.loads(run_fieldstone("eval", *flags, "--per-query", "--json"))
        reference = pytrec_eval.RelevanceEvaluator(qrels, set(MEASURES.values())).evaluate(run)

        by_query = actual["rankings"][0]["perQuery"]
        self.assertEqual(by_query.keys(), qrels.keys())
        for name, trec_eval_name in MEASURES.items():
            # As under `trec_eval -c`, a judged query without hits counts as 0.
            expected = {q: reference[q][trec_eval_name] if q in reference else 0 for q in qrels}
            for query, value in expected.items():
                self.assertAlmostEqual(by_query[query][name], value, 9, f"{name} of {query}")
            self.assertAlmostEqual(actual[name], statistics.mean(expected.values()), 9, name)
            self.assertGreater(actual[name], 0, name)

    def test_agrees_on_runs_with_ties_and_missing_and_unjudged_queries(self) -> None:
        for seed in range(10):
            rng = random.Random(seed)
            run = {
                str(query): {
                    document: rng.randrange(-20, 20) / 4
                    for document in rng.sample(DOCUMENTS, rng.choice([1, 4, 30, 150]))
                }
                for query in range(5, 70)
            }
            lines = [f"{q} Q0 {d} 0 {s} x" for q, hits in run.items() for d, s in hits.items()]
            rng.shuffle(lines)
            with self.subTest(seed=seed):
                self.check(make_random_qrels(rng), run, "--run", self.write("run", lines))

    def test_agrees_where_queries_and_documents_share_numbers(self) -> None:
        rng = random.Random(2)
        ids = [str(number) for number in range(12)]
        run = {q: {d: float(-rank) for rank, d in enumerate(rng.sample(ids, 12))} for q in ids}
        qrels = {q: dict.fromkeys(rng.sample(ids, 4), 1) for q in ids}
        lines = [f"{q} Q0 {d} 0 {s} x" for q, hits in run.items() for d, s in hits.items()]
        flags = ("--run", self.write("run", lines))
        self.check(qrels, run, *flags)
        # BEIR removes these hits before it calls trec_eval.
        beir_run = {q: {d: s for d, s in hits.items() if d != q} for q, hits in run.items()}
        self.check(qrels, beir_run, *flags, "--identical-ids", "drop")

    def test_agrees_on_searches(self) -> None:
        rng = random.Random(1)

        def words(max_count: int) -> str:
            return " ".join(rng.choices(WORDS, k=rng.randint(1, max_count)))

        pages = [json.dumps({"id": d, "title": words(2), "body": words(20)}) for d in DOCUMENTS]
        data = ("--data", self.directory / "data")
        run_fieldstone("index", *data, "--shards", "2", self.write("pages.jsonl", pages))
        texts = ["absent", *(f"{words(2)} -{words(1)}" for _ in range(40))]
        texts += [words(2) for _ in range(25)]
        queries = self.write("queries", [f"{q}\t{text}" for q, text in enumerate(texts)])
        flags = (*data, "--queries", queries, "--profile", "site")

        output = run_fieldstone("search", *flags, "--plain", "--k", "1000", "--trec")
        run: dict[str, dict[str, float]] = {}
        for query, _, document, rank, *_ in map(str.split, output.splitlines()):
            run.setdefault(query, {})[document] = -int(
                rank
            )  # Scores alone would not say the order.
        qrels = make_random_qrels(rng)
        self.check(qrels, run, *flags)
        self.check(qrels, run, "--run", self.write("run", [output]))


if __name__ == "__main__":
    unittest.main()
