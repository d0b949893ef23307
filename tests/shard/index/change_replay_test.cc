#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "shard/index/pending_log_batch.h"
#include "shard/replica_store.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::shard {
namespace {

using Documents = std::map<std::string, std::string>;

Documents Dump(TestShard& shard, bool with_versions) {
  v1::DumpRequest request;
  *request.mutable_target() = shard.target();
  Documents documents;
  EXPECT_OK(shard.shard().Dump(request, [&](v1::DumpResponse& page) {
    for (const auto& document : page.documents()) {
      documents[document.id()] =
          absl::StrCat(document.json(), with_versions ? document.version() : 0);
    }
    return absl::OkStatus();
  }));
  return documents;
}

// Puts, patches, deletions and conditions on a few ids, under request ids that often repeat.
v1::WriteRequest MakeRandomWrite(uint32_t seed) {
  std::mt19937 random(seed);
  v1::WriteRequest request;
  request.set_request_id(absl::StrCat("request ", seed));
  request.set_fingerprint(seed);
  for (uint32_t batch_index = 0, count = 1 + (random() % 6); batch_index < count; ++batch_index) {
    v1::Mutation& mutation = *request.add_mutations();
    mutation.set_batch_index(batch_index);
    mutation.set_id(absl::StrCat(random() % 12));
    const uint32_t kind = random() % 5;
    if (kind == 0) continue;
    mutation.set_patch(kind == 1);
    mutation.set_json(absl::StrCat(kind == 1 ? R"({"title":"word w)" : R"({"body":"word w)",
                                   random() % 9, R"("})"));
    if (kind == 2) mutation.set_if_version(0);
  }
  return request;
}

// Compacts `log` as Kafka's log cleaner would once every tombstone has expired.
std::vector<Change> CompactLog(const std::vector<Change>& log) {
  std::set<std::string_view> seen;
  std::vector<Change> kept;
  for (const Change& change : std::views::reverse(log)) {
    if (seen.insert(change.id).second && change.kind != Change::Kind::kDelete)
      kept.push_back(change);
  }
  std::ranges::reverse(kept);
  return kept;
}

TEST(ChangeReplayTest, ReplicatedWritesMatchDirectWritesOnEveryReplica) {
  for (uint32_t seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    std::mt19937 random(seed);
    const TempDirectory directory;
    TestShard unreplicated(directory.path() / "unreplicated");
    TestShard writer(directory.path() / "writer");
    TestShard replaying(directory.path() / "replaying");
    std::deque<PendingLogBatch> log_batches;
    std::vector<Change> log;
    for (int round = 0; round < 60; ++round) {
      PendingLogBatch& log_batch = log_batches.emplace_back(std::ssize(log) + round);
      for (uint32_t writes = 1 + (random() % 4); writes > 0; --writes) {
        v1::WriteRequest request = MakeRandomWrite((1000 * seed) + round + (random() % 20));
        *request.mutable_target() = unreplicated.target();
        const v1::WriteResponse expected = ValueOrDie(unreplicated.shard().Write(request));
        *request.mutable_target() = writer.target();
        const v1::WriteResponse actual =
            ValueOrDie(ReplicaStore(writer.shard()).ResolveWrite(request, log_batch));
        for (int i = 0; i < request.mutations_size(); ++i) {
          ASSERT_EQ(actual.results(i).existed(), expected.results(i).existed());
          ASSERT_EQ(actual.results(i).error().code(), expected.results(i).error().code());
        }
      }
      ASSERT_OK(ReplicaStore(writer.shard()).ApplyChanges(log_batch.changes()));
      ASSERT_EQ(Dump(writer, false), Dump(unreplicated, false));

      // A restarted replica replays from an earlier offset.
      const size_t from = log.size() - (random() % (log.size() + 1));
      log.insert(log.end(), log_batch.changes().begin(), log_batch.changes().end());
      ASSERT_OK(ReplicaStore(replaying.shard()).ApplyChanges(std::span(log).subspan(from)));
      if (round % 7 == 0) replaying.Refresh();
      if (round % 25 == 0) replaying.Reopen();
      ASSERT_EQ(Dump(replaying, true), Dump(writer, true));
    }

    TestShard rebuilt(directory.path() / "rebuilt");
    ASSERT_OK(ReplicaStore(rebuilt.shard()).ApplyChanges(CompactLog(log)));
    EXPECT_EQ(Dump(rebuilt, true), Dump(writer, true));
    fieldstone::v1::SearchRequest search;
    search.set_query("word w1 w2");
    unreplicated.Refresh();
    const std::vector<std::string> expected =
        FormatExactHits(unreplicated.Search(MakePlan(search)));
    ASSERT_GT(expected.size(), 3);
    for (TestShard* replica : {&writer, &replaying, &rebuilt}) {
      replica->Refresh();
      EXPECT_EQ(FormatExactHits(replica->Search(MakePlan(search))), expected);
    }
  }
}

TEST(ChangeReplayTest, ARejectedWriteLeavesTheLogBatchEmpty) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  PendingLogBatch log_batch(0);
  v1::WriteRequest request;
  *request.mutable_target() = shard.target();
  request.add_mutations()->set_id("a");
  request.mutable_mutations(0)->set_json("{}");
  storage::v1::IdempotencyRecord& huge = *request.add_idempotency_records();
  huge.set_request_id("huge");
  huge.add_index_deltas(0);
  (*huge.mutable_errors())[0].set_message(std::string(kMaxDocumentBytes, 'x'));
  EXPECT_THAT(ReplicaStore(shard.shard()).ResolveWrite(request, log_batch),
              FailsWith(absl::StatusCode::kResourceExhausted, "smaller batches"));
  EXPECT_THAT(log_batch.changes(), testing::IsEmpty());

  request.clear_idempotency_records();
  EXPECT_FALSE(ValueOrDie(ReplicaStore(shard.shard()).ResolveWrite(request, log_batch))
                   .results(0)
                   .existed());
}

}  // namespace
}  // namespace fieldstone::shard
