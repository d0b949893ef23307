#include "shard/replication/log_writer.h"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "common/shard_api/catalog.h"
#include "shard/replication/producer.h"

namespace fieldstone::replication {
namespace {

// A transaction accepts no more writes once it has this many bytes.
constexpr size_t kMaxTransactionBytes = 16 << 20;
// The timeout of a transaction. It fails sooner if probes show that Kafka is down.
constexpr std::chrono::seconds kTransactionTimeout{15};

// Rejects a catalog that every replica would fail to apply, after which none could follow the log.
absl::Status CheckCatalog(const shard::v1::Catalog& catalog, size_t max_bytes) {
  for (const shard::v1::CatalogEntry* entry : ListStoredEntries(catalog))
    RETURN_IF_ERROR(ParseSearchSettings(entry->collection()).status());
  if (catalog.ByteSizeLong() <= max_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the settings of all collections come to ", catalog.ByteSizeLong(),
      " bytes, and the limit for a record of the catalog's Kafka topic is ", max_bytes));
}

}  // namespace

LogWriter::LogWriter(const Topics& topics, CatalogFollower& catalog_follower,
                     const LogFollower& log_follower, LogEndProber& prober, std::stop_token stop)
    : topics_(topics),
      catalog_follower_(catalog_follower),
      log_follower_(log_follower),
      prober_(prober),
      stop_(std::move(stop)) {}

LogWriter::~LogWriter() = default;

uint64_t LogWriter::term() const {
  const uint64_t term = term_;
  return term >= log_follower_.latest_term() ? term : 0;
}

absl::StatusOr<uint64_t> LogWriter::AcquireLeadership() {
  // A replica that could not write must not depose one that can.
  RETURN_IF_ERROR(prober_.FindEnd(stop_).status());
  const MutexLock lock(transaction_mutex_);
  if (term() == 0) RETURN_IF_ERROR(ResignOnError(TakeOver()));
  return term_;
}

absl::Status LogWriter::TakeOver() {
  term_ = 0;
  writer_id_ = GenerateRandomId();
  if (size_limits_stale_) {
    for (const std::string& topic : {topics_.log, topics_.catalog})
      RETURN_IF_ERROR(topics_.PrepareTopic(topic, IfMissing::kFail, stop_).status());
    size_limits_stale_ = false;
  }
  ASSIGN_OR_RETURN(producer_, Producer::OpenTransactional(topics_.GetProducerSettings(),
                                                          topics_.log, MakeTransactionCheck()));
  // An earlier writer may have acted on a catalog that this replica has not read yet. The probe is
  // not transactional, since a transaction left open on the catalog topic would block every shard.
  ASSIGN_OR_RETURN(const auto probe_producer, Producer::Open(topics_.kafka));
  RETURN_IF_ERROR(
      probe_producer->Add(topics_.catalog, {.key = Record::EncodeKey(Record::Kind::kProbe)}));
  ASSIGN_OR_RETURN(const int64_t catalog_probe, probe_producer->Commit(MakeTransactionCheck()));
  ASSIGN_OR_RETURN(committed_position_,
                   Append(topics_.log, {.key = Record::EncodeKey(Record::Kind::kTakeover)}));
  RETURN_IF_ERROR(catalog_follower_.position().WaitFor(catalog_probe + 1, stop_));
  RETURN_IF_ERROR(log_follower_.position().WaitFor(committed_position_, stop_));
  term_ = committed_position_;
  spdlog::info("is the writer of {}, from offset {}", topics_.log, committed_position_);
  return absl::OkStatus();
}

absl::Status LogWriter::Commit(uint64_t term,
                               absl::FunctionRef<absl::Status(shard::PendingLogBatch&)> fill) {
  PendingWrite write{term, fill};
  {
    const MutexLock lock(queue_mutex_);
    queue_.push_back(&write);
  }
  const MutexLock lock(transaction_mutex_);
  while (!write.result) CommitQueuedWrites();
  return *write.result;
}

absl::Status LogWriter::WaitForPriorWrites(uint64_t term) {
  RETURN_IF_ERROR(
      Commit(term, [](shard::PendingLogBatch& /*log_batch*/) { return absl::OkStatus(); }));
  MutexLock lock(transaction_mutex_);
  const int64_t end = committed_position_;
  lock.Unlock();
  return log_follower_.position().WaitFor(end, stop_);
}

LogWriter::PendingWrite* LogWriter::PopPendingWrite() {
  const MutexLock lock(queue_mutex_);
  if (queue_.empty()) return nullptr;
  PendingWrite* const write = queue_.front();
  queue_.pop_front();
  return write;
}

void LogWriter::CommitQueuedWrites() {
  const absl::Status ready =
      term() == 0 ? absl::OkStatus()
                  : ResignOnError(log_follower_.position().WaitFor(committed_position_, stop_));
  shard::PendingLogBatch log_batch(log_follower_.position().value(),
                                   topics_.GetMaxValueBytes(topics_.log));
  std::vector<PendingWrite*> batched_writes;
  for (PendingWrite* write = nullptr;
       log_batch.bytes() < kMaxTransactionBytes && (write = PopPendingWrite()) != nullptr;) {
    absl::Status& result = write->result.emplace(ready.ok() ? CheckTerm(write->term) : ready);
    if (result.ok()) result = write->fill(log_batch);
    if (result.ok()) batched_writes.push_back(write);
  }
  if (batched_writes.empty()) return;
  const absl::Status committed = ResignOnError(CommitBatch(log_batch));
  for (PendingWrite* write : batched_writes) write->result = committed;
}

absl::Status LogWriter::AddTransactionMarker(const std::string& topic) {
  return producer_->Add(topic,
                        {.key = Record::EncodeKey(Record::Kind::kTransactionMarker, writer_id_)});
}

absl::Status LogWriter::CommitBatch(const shard::PendingLogBatch& log_batch) {
  if (log_batch.changes().empty()) {
    ASSIGN_OR_RETURN(committed_position_,
                     Append(topics_.log, {.key = Record::EncodeKey(Record::Kind::kProbe)}));
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(AddTransactionMarker(topics_.log));
  for (const shard::Change& change : log_batch.changes()) {
    ASSIGN_OR_RETURN(const std::string key, Record::EncodeKey(change));
    Record record{.key = key,
                  .value = change.value,
                  .revision = log_batch.revision(),
                  .sequence = change.sequence};
    if (change.value.empty()) record.value.reset();
    RETURN_IF_ERROR(producer_->Add(topics_.log, record));
  }
  ASSIGN_OR_RETURN(const int64_t last, producer_->Commit(MakeTransactionCheck()));
  committed_position_ = last + 1;
  return absl::OkStatus();
}

absl::Status LogWriter::CommitCatalog(uint64_t term, const shard::v1::Catalog& catalog) {
  RETURN_IF_ERROR(CheckCatalog(catalog, topics_.GetMaxValueBytes(topics_.catalog)));
  const MutexLock lock(transaction_mutex_);
  RETURN_IF_ERROR(CheckTerm(term));
  const std::shared_ptr<const shard::v1::Catalog> current = catalog_follower_.catalog();
  if (google::protobuf::util::MessageDifferencer::Equals(catalog, *current))
    return absl::OkStatus();
  if (catalog.revision() != current->revision() + 1) {
    return MakeErrorWithReason(
        ErrorReason::kCatalogConflict,
        absl::StrCat("the catalog has changed: the update has revision ", catalog.revision(),
                     ", expected ", current->revision() + 1));
  }
  const std::string bytes = catalog.SerializeAsString();
  RETURN_IF_ERROR(ResignOnError(AddTransactionMarker(topics_.catalog)));
  RETURN_IF_ERROR(
      ResignOnError(Append(topics_.catalog, {.key = Record::EncodeKey(Record::Kind::kCatalog),
                                             .value = bytes,
                                             .revision = catalog.revision()})
                        .status()));
  return ResignOnError(catalog_follower_.ApplyCatalog(catalog));
}

absl::Status LogWriter::CheckTerm(uint64_t term) const {
  RETURN_IF_ERROR(WithCode(log_follower_.CheckNotTruncated(), absl::StatusCode::kUnavailable));
  if (term != 0 && term == this->term()) return absl::OkStatus();
  return MakeErrorWithReason(ErrorReason::kNotTheWriter, "the replica is not its shard's writer");
}

absl::StatusOr<int64_t> LogWriter::Append(const std::string& topic, const Record& record) {
  RETURN_IF_ERROR(producer_->Add(topic, record));
  ASSIGN_OR_RETURN(const int64_t offset, producer_->Commit(MakeTransactionCheck()));
  return offset + 1;
}

absl::Status LogWriter::ResignOnError(absl::Status status) {
  if (status.ok()) return status;
  if (term_.exchange(0) != 0)
    spdlog::warn("is no longer the writer of {}: {}", topics_.log, std::string(status.message()));
  if (producer_ != nullptr && producer_->ExceededSizeLimit()) size_limits_stale_ = true;
  producer_.reset();
  return status;
}

std::function<absl::Status()> LogWriter::MakeTransactionCheck() const {
  return [this, deadline = Clock::now() + kTransactionTimeout] {
    if (stop_.stop_requested()) return MakeShutdownError();
    RETURN_IF_ERROR(prober_.end().error());
    return Clock::now() < deadline ? absl::OkStatus()
                                   : absl::UnavailableError("Kafka: a transaction timed out");
  };
}

}  // namespace fieldstone::replication
