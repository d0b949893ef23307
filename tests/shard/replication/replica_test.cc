#include "shard/replication/replica.h"

#include <atomic>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "shard/replica_store.h"
#include "shard/replication/log_reader.h"
#include "shard/replication/producer.h"
#include "shard/replication/replica_lifecycle.h"
#include "shard/replication/sweeper.h"
#include "shard/snapshot.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"

namespace fieldstone::replication {
namespace {

namespace wire = shard::v1;
using absl::StatusCode;
using testing::Contains;

// Two replicas of a cluster's only shard, with one collection. The first is the writer.
class ReplicaTest : public testing::Test {
 protected:
  void SetUp() override {
    const char* const address =
        std::getenv("FIELDSTONE_TEST_KAFKA");  // NOLINT(concurrency-mt-unsafe)
    ASSERT_NE(address, nullptr) << "run this through with_kafka.sh";
    kafka_ = {.prefix = GenerateRandomName(),
              .client = {{"bootstrap.servers", address}},
              .replication_factor = 1};
    a_ = Open("a");
    b_ = Open("b");
    ASSERT_TRUE(WaitUntilCurrent(*a_) && WaitUntilCurrent(*b_));
    catalog_.add_shard_uids(shard::ReplicaStore(a_->shard()).shard_uid());
    catalog_.add_collections()->set_id(1);
    ASSERT_OK(StoreNextCatalog());
  }

  std::unique_ptr<Replica> Open(const char* name) {
    return ValueOrDie(Replica::Open(directory_.path() / name, resources_, {}, kafka_, 0));
  }
  static bool WaitUntilCurrent(const Replica& replica) {
    return WaitUntil([&] { return replica.serving_state() == shard::ServingState::kCurrent; });
  }
  static uint64_t AcquireLeadership(Replica& replica) {
    return ValueOrDie(replica.AcquireLeadership()).writer_term();
  }

  absl::Status StoreNextCatalog() {
    catalog_.set_revision(catalog_.revision() + 1);
    wire::StoreCatalogRequest request;
    *request.mutable_catalog() = catalog_;
    request.set_exclusive(true);
    request.set_writer_term(AcquireLeadership(*a_));
    absl::Status stored = a_->StoreCatalog(request);
    EXPECT_TRUE(WaitUntil([&] {
      return shard::ReplicaStore(b_->shard()).catalog_revision() == catalog_.revision();
    }));
    return stored;
  }

  template <typename Request>
  Request MakeRequest(uint64_t term) const {
    Request request;
    wire::Target& target = *request.mutable_target();
    target.set_shard_uid(catalog_.shard_uids(0));
    target.set_catalog_revision(catalog_.revision());
    target.set_collection_id(1);
    target.set_writer_term(term);
    return request;
  }

  // An empty JSON deletes.
  wire::WriteRequest MakeWrite(uint64_t term, const std::string& id,
                               const std::string& json) const {
    auto request = MakeRequest<wire::WriteRequest>(term);
    request.add_mutations()->set_id(id);
    if (!json.empty()) request.mutable_mutations(0)->set_json(json);
    return request;
  }

  absl::StatusOr<v1::Document> Get(Replica& replica, const std::string& id) const {
    auto request = MakeRequest<wire::GetRequest>(0);
    request.set_id(id);
    RETURN_IF_ERROR(replica.CatchUp());
    ASSIGN_OR_RETURN(const wire::GetResponse found, replica.shard().Get(request));
    return found.document();
  }

  // Returns the ids of the documents and idempotency records that compaction would keep.
  std::vector<std::string> ReadLiveIds() const {
    const auto reader = ValueOrDie(LogReader::Open(kafka_, topics().log, 0));
    std::map<std::string, std::string> live;
    while (!reader->reached_end()) {
      for (const Record& record : ValueOrDie(reader->Next())) {
        live.erase(std::string(record.key));
        if (const auto change = record.ToChange(); change && record.value)
          live.emplace(record.key, change->id);
      }
    }
    std::vector<std::string> ids;
    ids.reserve(live.size());
    for (const auto& [key, id] : live) ids.push_back(id);
    return ids;
  }

  Topics topics() const { return {kafka_, 0}; }

  TempDirectory directory_;
  shard::Resources resources_;
  cluster::KafkaSettings kafka_;
  wire::Catalog catalog_;
  std::unique_ptr<Replica> a_;
  std::unique_ptr<Replica> b_;
};

TEST_F(ReplicaTest, ARetryOnTheNextWriterIsAppliedOnce) {
  wire::WriteRequest create = MakeWrite(AcquireLeadership(*a_), "x", R"({"body":"one"})");
  create.set_request_id("once");
  create.mutable_mutations(0)->set_if_version(0);
  const v1::WriteResult first = ValueOrDie(a_->Write(create)).results(0);
  const absl::Status rejection = b_->Write(create).status();
  EXPECT_THAT(rejection, FailsWith(StatusCode::kUnavailable, "NOT_THE_WRITER"));
  EXPECT_TRUE(HasReason(rejection, ErrorReason::kNotTheWriter));

  const uint64_t term = AcquireLeadership(*b_);
  EXPECT_GT(term, create.target().writer_term());
  ASSERT_OK(b_->Write(MakeWrite(term, "x", "")));
  create.mutable_target()->set_writer_term(term);
  EXPECT_EQ(ValueOrDie(b_->Write(create)).results(0).SerializeAsString(),
            first.SerializeAsString());
  EXPECT_THAT(Get(*a_, "x"), FailsWith(StatusCode::kNotFound, ""));
  EXPECT_EQ(a_->Describe().replica_state().writer_term(), 0);
}

TEST_F(ReplicaTest, AFencedWriterAcknowledgesNothing) {
  // The second write changes nothing, but its result could still be computed from stale state.
  for (const char* json : {"{}", ""}) {
    const uint64_t term = AcquireLeadership(*a_);
    ASSERT_OK(Producer::OpenTransactional(kafka_, topics().log, [] { return absl::OkStatus(); }));
    ASSERT_EQ(a_->Describe().replica_state().writer_term(), term);
    EXPECT_THAT(a_->Write(MakeWrite(term, "x", json)),
                FailsWith(StatusCode::kUnavailable, "Kafka"));
    EXPECT_EQ(a_->Describe().replica_state().writer_term(), 0);
    EXPECT_THAT(Get(*b_, "x"), FailsWith(StatusCode::kNotFound, ""));
  }
}

TEST_F(ReplicaTest, CompetingWritersLoseNoIncrement) {
  ASSERT_OK(a_->Write(MakeWrite(AcquireLeadership(*a_), "counter", R"({"n":0})")));
  const auto parse_count = [](const v1::Document& document) {
    return std::stoi(document.json().substr(5));
  };
  std::atomic<int> acknowledged = 0;
  std::atomic<int> unknown = 0;

  const auto increment = [&](Replica* replica) {
    for (int success_count = 0, backoff_ms = 1; success_count < 4;
         backoff_ms = std::min(2 * backoff_ms, 2000)) {
      // Without a random backoff, the replicas could fence each other forever.
      std::this_thread::sleep_for(std::chrono::milliseconds(GenerateRandomId() % backoff_ms));
      const absl::StatusOr<wire::AcquireLeadershipResponse> leadership =
          replica->AcquireLeadership();
      const absl::StatusOr<v1::Document> read = Get(*replica, "counter");
      if (!leadership.ok() || !read.ok()) continue;
      wire::WriteRequest request = MakeWrite(leadership->writer_term(), "counter",
                                             absl::StrCat(R"({"n":)", parse_count(*read) + 1, "}"));
      request.mutable_mutations(0)->set_if_version(read->version());
      const absl::StatusOr<wire::WriteResponse> written = replica->Write(request);
      if (!written.ok()) ++unknown;
      if (!written.ok() || written->results(0).has_error()) continue;
      ++success_count;
      backoff_ms = 1;
      ++acknowledged;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (Replica* replica : {a_.get(), a_.get(), b_.get(), b_.get()})
      threads.emplace_back(increment, replica);
  }
  const v1::Document last = ValueOrDie(Get(*a_, "counter"));
  EXPECT_GE(parse_count(last), acknowledged);
  EXPECT_LE(parse_count(last), acknowledged + unknown);
  EXPECT_EQ(ValueOrDie(Get(*b_, "counter")).SerializeAsString(), last.SerializeAsString());
}

TEST_F(ReplicaTest, TheCatalogChangesOneRevisionAtATime) {
  wire::StoreCatalogRequest request;
  *request.mutable_catalog() = catalog_;
  request.set_exclusive(true);
  request.set_writer_term(AcquireLeadership(*b_));
  EXPECT_OK(b_->StoreCatalog(request));
  request.mutable_catalog()->clear_collections();
  EXPECT_THAT(b_->StoreCatalog(request), FailsWith(StatusCode::kAborted, "changed"));

  request.mutable_catalog()->set_revision(2);
  request.mutable_catalog()
      ->add_collections()
      ->mutable_collection()
      ->mutable_schema()
      ->set_language("klingon");
  EXPECT_THAT(b_->StoreCatalog(request), FailsWith(StatusCode::kInvalidArgument, "klingon"));
  const auto empty = Open("c");
  ASSERT_TRUE(WaitUntilCurrent(*empty));
  EXPECT_EQ(empty->Describe().catalog().SerializeAsString(), catalog_.SerializeAsString());
}

TEST_F(ReplicaTest, AChangeCursorMeansTheSameOnAnotherReplica) {
  for (const char* id : {"x", "y"})
    ASSERT_OK(a_->Write(MakeWrite(AcquireLeadership(*a_), id, "{}")));
  catalog_.mutable_collections(0)->mutable_successor()->set_id(2);
  ASSERT_OK(StoreNextCatalog());
  auto read = MakeRequest<wire::ReadChangesRequest>(AcquireLeadership(*a_));
  read.mutable_from()->set_past_idempotency_records(true);
  const wire::ReadChangesResponse first = ValueOrDie(a_->ReadChanges(read));
  ASSERT_EQ(first.mutations_size(), 2);
  ASSERT_OK(a_->Write(MakeWrite(AcquireLeadership(*a_), "x", "")));

  const auto rebuilt = Open("c");
  ASSERT_TRUE(WaitUntilCurrent(*rebuilt));
  *read.mutable_from() = first.next();
  for (Replica* replica : {b_.get(), rebuilt.get()}) {
    read.mutable_target()->set_writer_term(AcquireLeadership(*replica));
    const wire::ReadChangesResponse remaining = ValueOrDie(replica->ReadChanges(read));
    // The second sets the collection's `has_deletions`.
    ASSERT_EQ(remaining.mutations_size(), 2);
    EXPECT_TRUE(remaining.mutations(1).external_version_only());
    EXPECT_EQ(remaining.mutations(0).id(), "x");
    EXPECT_FALSE(remaining.mutations(0).has_json());
  }
}

TEST_F(ReplicaTest, SweepingRemovesExpiredIdempotencyRecordsAndDroppedCollections) {
  wire::WriteRequest write = MakeWrite(AcquireLeadership(*a_), "document", "{}");
  storage::v1::IdempotencyRecord& old = *write.add_idempotency_records();
  old.set_request_id("expired");
  old.set_expires_at(1);
  write.set_request_id("recent");
  ASSERT_OK(a_->Write(write));
  ASSERT_OK(a_->CatchUp());
  ASSERT_THAT(ReadLiveIds(), Contains("expired"));
  ASSERT_OK(SweepLog(topics(), catalog_,
                     ValueOrDie(shard::ReplicaStore(a_->shard()).ReadLogPosition()), {}));
  EXPECT_THAT(ReadLiveIds(), testing::UnorderedElementsAre("document", "recent"));

  catalog_.clear_collections();
  ASSERT_OK(StoreNextCatalog());
  EXPECT_TRUE(WaitUntil([&] { return ReadLiveIds().empty(); }));
  // Otherwise it would sweep again and again.
  ASSERT_OK(SweepLog(topics(), catalog_,
                     ValueOrDie(shard::ReplicaStore(a_->shard()).ReadLogPosition()), {}));
  ASSERT_OK(b_->CatchUp());
  b_.reset();
  const auto reopened =
      ValueOrDie(shard::Shard::Open(directory_.path() / "b", resources_, {}, topics().log));
  EXPECT_THAT(ValueOrDie(shard::ReplicaStore(*reopened).ReadLogPosition()).last_records(),
              testing::IsEmpty());
}

TEST_F(ReplicaTest, ServesWhatItHasWhileKafkaCannotBeReached) {
  ASSERT_OK(a_->Write(MakeWrite(AcquireLeadership(*a_), "x", R"({"body":"kept"})")));
  ASSERT_OK(b_->CatchUp());
  b_.reset();
  kafka_.client["bootstrap.servers"] = "";
  b_ = Open("b");
  EXPECT_EQ(b_->serving_state(), shard::ServingState::kLagging);
  EXPECT_EQ(ValueOrDie(b_->shard().Acquire(MakeRequest<wire::GetRequest>(0).target()))
                ->totals()
                .documents,
            1);
  EXPECT_THAT(b_->AcquireLeadership(), FailsWith(StatusCode::kUnavailable, "Kafka"));
  EXPECT_EQ(Open("empty")->serving_state(), shard::ServingState::kRebuilding);
}

TEST_F(ReplicaTest, IsNotSearchedAfterASwitchThatItMissed) {
  b_.reset();
  cluster::KafkaSettings unreachable = kafka_;
  unreachable.client["bootstrap.servers"] = "";
  const auto open_disconnected = [&] {
    return ValueOrDie(Replica::Open(directory_.path() / "b", resources_, {}, unreachable, 0));
  };
  b_ = open_disconnected();
  wire::StoreCatalogRequest store;
  wire::Catalog& catalog = *store.mutable_catalog() = catalog_;
  catalog.set_revision(2);
  catalog.mutable_collections(0)->mutable_successor()->set_id(2);
  catalog.mutable_collections(0)->mutable_successor()->set_version_floor(1000);
  ASSERT_OK(b_->StoreCatalog(store));
  EXPECT_EQ(b_->serving_state(), shard::ServingState::kLagging);

  catalog.set_revision(4);
  *catalog.mutable_collections(0) = wire::CatalogEntry(catalog.collections(0).successor());
  ASSERT_OK(b_->StoreCatalog(store));
  EXPECT_EQ(b_->serving_state(), shard::ServingState::kRebuilding);
  b_.reset();
  EXPECT_EQ(open_disconnected()->serving_state(), shard::ServingState::kRebuilding);
  EXPECT_TRUE(WaitUntilCurrent(*Open("b")));
}

TEST_F(ReplicaTest, TakesNoWriteOnceItsShardHasLeft) {
  wire::StoreCatalogRequest store;
  *store.mutable_catalog() = catalog_;
  store.mutable_catalog()->set_revision(2);
  store.mutable_catalog()->set_shard_uids(0, 1);
  const auto producer = ValueOrDie(Producer::Open(kafka_));
  const std::string bytes = store.catalog().SerializeAsString();
  ASSERT_OK(producer->Add(
      topics().catalog,
      {.key = Record::EncodeKey(Record::Kind::kCatalog), .value = bytes, .revision = 2}));
  ASSERT_OK(producer->Commit([] { return absl::OkStatus(); }));
  EXPECT_THAT(b_->Write(MakeWrite(AcquireLeadership(*b_), "x", "{}")),
              FailsWith(StatusCode::kAborted, "has left"));
  EXPECT_THAT(Get(*b_, "x"), FailsWith(StatusCode::kAborted, "has left"));
}

TEST_F(ReplicaTest, StopsPermanentlyAtALogThatEndsBeforeItsPosition) {
  b_.reset();
  const auto move_to = [&](int64_t offset) {
    const auto shard =
        ValueOrDie(shard::Shard::Open(directory_.path() / "b", resources_, {}, topics().log));
    storage::v1::LogPosition position = ValueOrDie(shard::ReplicaStore(*shard).ReadLogPosition());
    position.set_offset(offset);
    EXPECT_OK(shard::ReplicaStore(*shard).WriteLogPosition(position));
  };
  // The second is as if the log had since grown past it.
  for (const int64_t offset : {1'000'000, 1}) {
    move_to(offset);
    const auto replica = Open("b");
    EXPECT_TRUE(WaitUntil([&] {
      return absl::StrContains(replica->Describe().replica_state().error(), "has lost records");
    }));
    EXPECT_EQ(replica->serving_state(), shard::ServingState::kLagging);
  }
}

TEST_F(ReplicaTest, AReplicaThatLeavesItsClusterBecomesAStandaloneShard) {
  const uint64_t version =
      ValueOrDie(a_->Write(MakeWrite(AcquireLeadership(*a_), "x", "{}"))).results(0).version();
  ASSERT_OK(b_->CatchUp());
  b_.reset();
  const std::filesystem::path directory = directory_.path() / "b";
  EXPECT_THAT(shard::Shard::Open(directory, resources_),
              FailsWith(StatusCode::kFailedPrecondition, "holds a replica"));
  ASSERT_OK(LeaveCluster(directory, resources_));
  const v1::WriteResult again =
      ValueOrDie(
          ValueOrDie(shard::Shard::Open(directory, resources_))->Write(MakeWrite(0, "x", "{}")))
          .results(0);
  EXPECT_TRUE(again.existed());
  EXPECT_GT(again.version(), version);
  EXPECT_THAT(Replica::Open(directory, resources_, {}, kafka_, 0),
              FailsWith(StatusCode::kFailedPrecondition, "has no replicas"));
}

TEST(RecordTest, DistinguishesForeignRecordsFromANewerFormat) {
  const std::string key = Record::EncodeKey(Record::Kind::kDocument, 7) + "id";
  std::string header = Record{.revision = 3, .sequence = 5}.EncodeHeader();
  // These bytes are stored in users' topics, so the encoding must not change.
  EXPECT_EQ(key, std::string("d\7\0\0\0\0\0\0\0id", 11));
  EXPECT_EQ(header, std::string("\1\3\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0", 17));
  EXPECT_OK(Record{.key = key}.DecodeHeader(header));
  EXPECT_THAT(Record{.key = key}.DecodeHeader(""),
              FailsWith(StatusCode::kDataLoss, "not Fieldstone's"));
  EXPECT_THAT(Record{.key = "d"}.DecodeHeader(header),
              FailsWith(StatusCode::kDataLoss, "not Fieldstone's"));
  // A replica that would skip an external version must stop at it.
  const std::string version_key = Record::EncodeKey(Record::Kind::kExternalVersion, 7) + "id";
  EXPECT_EQ(Record{.key = version_key}.EncodeHeader()[0], 2);
  header[0] = 3;
  EXPECT_THAT(Record{.key = key}.DecodeHeader(header),
              FailsWith(StatusCode::kFailedPrecondition, "upgrade"));
}

}  // namespace
}  // namespace fieldstone::replication
