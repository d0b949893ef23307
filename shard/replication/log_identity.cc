#include "shard/replication/log_identity.h"

#include "absl/strings/str_cat.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "shard/replication/log_reader.h"
#include "shard/replication/producer.h"
#include "shard/replication/watermark.h"

namespace fieldstone::replication {

// Several replicas may each write an id. Each has its own key, so compaction keeps the first, which
// is the one that applies.
absl::StatusOr<uint64_t> ReadOrCreateLogId(const Topics& topics, IfMissing if_missing,
                                           const std::stop_token& stop) {
  constexpr std::chrono::seconds kTimeout{6};
  ASSIGN_OR_RETURN(const auto reader, LogReader::Open(topics.kafka, topics.log, /*offset=*/0));
  bool wrote_id = false;
  for (const Deadline deadline = Clock::now() + kTimeout; Clock::now() < deadline;) {
    if (stop.stop_requested()) return MakeShutdownError();
    ASSIGN_OR_RETURN(const std::span<const Record> records, reader->Next());
    for (const Record& record : records) {
      if (record.kind() == Record::Kind::kIdentity) return record.number();
    }
    if (!reader->reached_end() || wrote_id) continue;
    if (if_missing == IfMissing::kFail) return 0;
    ASSIGN_OR_RETURN(const auto producer, Producer::Open(topics.kafka));
    RETURN_IF_ERROR(producer->Add(
        topics.log, {.key = Record::EncodeKey(Record::Kind::kIdentity, GenerateRandomId())}));
    RETURN_IF_ERROR(producer->Commit(producer->MakeTimeoutCheck(kTimeout, stop)).status());
    wrote_id = true;
  }
  return absl::UnavailableError(absl::StrCat("Kafka: cannot read ", topics.log, ": no answer"));
}

}  // namespace fieldstone::replication
