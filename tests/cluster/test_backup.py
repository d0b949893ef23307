"""A replicated cluster is backed up from one replica of each shard, and restored into."""

from tools.backup.scenario import BackupScenario, dump_contents, get_total_bytes

from . import documents
from .process import start
from .scenario import create, numbered


class BackupTest(BackupScenario):
    def test_backs_up_and_restores(self) -> None:
        cluster = self.describe(shards=2)
        cluster.start()
        broker = cluster.brokers[0]
        create(broker.client, "default", numbered(300))
        self.assert_loses_no_write(broker, lambda _: broker.client.call("ReindexCollection"), 2)

        # The replica that stands in for an absent one goes on being used once that is back.
        absent = cluster.shards[1][0]
        absent.kill()
        absent.wipe()
        documents.load(broker.client, "default", numbered(5, "later"))
        used = [shard["replica"] for shard in self.back_up(broker)["shards"]]
        self.assertEqual(used[1], cluster.shards[1][1].address)
        start(absent)
        cluster.wait_until_healthy()
        again = self.back_up(broker)
        self.assertEqual([shard["replica"] for shard in again["shards"]], used)
        self.assertLess(int(again["sentBytes"]), get_total_bytes(again))

        contents = dump_contents(broker.client)
        alone = self.launch("serve", data=self.restore())
        documents.load(alone.client, "default", numbered(1, "doc", 9000))
        self.assertEqual(dump_contents(alone.client), contents | numbered(1, "doc", 9000))

        other = self.describe(shards=1)
        other.start()
        self.command("restore", self.backups, "--server", other.brokers[0].address)
        self.assert_holds(other.brokers[0].client, contents)
