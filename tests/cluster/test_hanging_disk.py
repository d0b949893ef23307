"""Writes move away from a replica whose disk hangs, and it catches up afterwards."""

from . import documents
from .process import load_hanging_disk, wait_for
from .scenario import BINARY, Scenario, create, numbered


class HangingReplicaTest(Scenario):
    def test_writes_move_away_from_a_writer_whose_syncs_hang(self) -> None:
        control_file = self.directory / "hang"
        cluster = self.describe()
        with load_hanging_disk(BINARY, control_file):
            cluster.start()
        client, contents, later = cluster.brokers[0].client, numbered(50), numbered(50, "later")
        create(client, "default", contents)
        (writer,) = cluster.writers(0)

        control_file.write_text(f"sync {writer.data}/")
        # A replica syncs its disk to store a catalog, and not for each write.
        client.call_with_retries("CreateCollection", collection={"name": "other"})
        wait_for("the stall", lambda: "DISK_STALLED" in cluster.status()[writer.address].error)
        documents.load(client, "default", later)
        self.assert_holds(client, contents | later)

        control_file.unlink()
        cluster.wait_until_healthy()
        counts = [replica.documents for replica in cluster.status().values()]
        self.assertEqual(counts, [100, 100])
