import fieldstone
from fieldstone import VersionedDocument

from clients.server import ServerTest


class ExternalVersionsTest(ServerTest):
    def test_stale_writes_raise_conflict_error(self) -> None:
        self.collection.upsert({"id": "a", "n": 7}, external_version=7)
        with self.assertRaisesRegex(fieldstone.ConflictError, "5 is lower than .* 7"):
            self.collection.upsert({"id": "a", "n": 5}, external_version=5)
        with self.assertRaises(fieldstone.ConflictError):
            self.collection.update("a", {"n": 0}, external_version=7)
        self.collection.update("a", {"m": 1}, external_version=7, version_type="external_gte")
        with self.assertRaises(fieldstone.ConflictError):
            self.collection.delete("a", external_version=6)
        stored = self.collection.get("a")
        self.assertEqual(stored.fields, {"id": "a", "n": 7, "m": 1})
        self.assertEqual(stored.external_version, 7)

        self.collection.upsert({"id": "a"}, version_type="force")
        self.assertIsNone(self.collection.get("a").external_version)
        with self.assertRaisesRegex(ValueError, "external_version is -1"):
            self.collection.upsert({"id": "a"}, external_version=-1)

    def test_batches_respect_deletes_that_arrived_first(self) -> None:
        self.assertFalse(self.collection.delete("a", external_version=9))
        self.assertEqual(self.collection.delete_many(["b"], external_versions={"b": 2}), 0)
        documents = [VersionedDocument({"id": id}, 5) for id in "ab"]
        with self.assertRaises(fieldstone.RefusedError) as raised:
            self.collection.upsert_many(documents)
        self.assertEqual([refusal.id for refusal in raised.exception.refusals], ["a"])

        documents += [VersionedDocument({"id": "c"}, -1), VersionedDocument({"id": "d"}, 0)]
        report = self.collection.load(documents)
        self.assertEqual([refusal.id for refusal in report.refusals], ["a", "b", "c"])
        self.assertEqual(self.collection.get("d").external_version, 0)
        with self.assertRaises(fieldstone.NotFoundError):
            self.collection.get("a")
