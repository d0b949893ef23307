#include "shard/index/pending_log_batch.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "shard/index/idempotency_record.h"
#include "shard/storage/document_batch.h"

namespace fieldstone::shard {

// A WriteSink that overlays the batch's changes on the stored documents.
class PendingLogBatch::Sink final : public WriteSink {
 public:
  Sink(PendingLogBatch& log_batch, DocumentStore& store, uint64_t version_floor)
      : log_batch_(log_batch),
        collection_id_(store.collection()),
        first_sequence_(version_floor + log_batch.position_ + 1),
        stored_(store, /*next_sequence=*/0) {}

  absl::Status LookUpIds(std::span<const std::string_view> ids) override {
    ids_.assign(ids.begin(), ids.end());
    return stored_.LookUpIds(ids);
  }

  uint64_t GetVersion(size_t item) const override {
    const Change* const change = FindLatestChange(Change::Kind::kPut, ids_[item]);
    if (change == nullptr) return stored_.GetVersion(item);
    return change->kind == Change::Kind::kPut ? change->sequence : 0;
  }

  absl::StatusOr<std::string> GetJson(size_t item) const override {
    const Change* const change = FindLatestChange(Change::Kind::kPut, ids_[item]);
    return change == nullptr ? stored_.GetJson(item) : std::string(change->value);
  }

  bool MayHaveOrigin(size_t item) const override {
    return FindLatestChange(Change::Kind::kPut, ids_[item]) != nullptr ||
           stored_.MayHaveOrigin(item);
  }

  absl::StatusOr<ExternalVersion> GetExternalVersion(std::string_view id) const override {
    const Change* const change = FindLatestChange(Change::Kind::kExternalVersion, id);
    return change == nullptr ? stored_.GetExternalVersion(id)
                             : DecodeExternalVersion(change->value);
  }

  absl::StatusOr<storage::v1::IdempotencyRecord> GetIdempotencyRecord(
      const std::string& request_id) const override {
    const Change* const change = FindLatestChange(Change::Kind::kIdempotencyRecord, request_id);
    return change == nullptr ? stored_.GetIdempotencyRecord(request_id)
                             : ParseIdempotencyRecord(*change);
  }

  absl::Status CheckSize(std::string_view json) const override {
    if (json.size() <= log_batch_.max_value_bytes_) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "the document has ", json.size(), " bytes, and the limit is ", log_batch_.max_value_bytes_,
        ": shorten it, or raise max.message.bytes of the shards' Kafka topics and restart the "
        "replicas"));
  }

  void Put(size_t item, std::string_view json) override {
    Add(Change::Kind::kPut, ids_[item], std::string(json));
  }

  void Delete(size_t item) override {
    if (GetVersion(item) != 0) Add(Change::Kind::kDelete, ids_[item], "");
  }

  void SetExternalVersion(std::string_view id, ExternalVersion version) override {
    Add(Change::Kind::kExternalVersion, id, EncodeExternalVersion(version));
  }

  void PutIdempotencyRecord(storage::v1::IdempotencyRecord record) override {
    if (record.ByteSizeLong() > log_batch_.max_value_bytes_) {
      rejection_ = absl::ResourceExhaustedError(
          absl::StrCat("the batch's results come to more than ", log_batch_.max_value_bytes_,
                       " bytes: send smaller batches"));
    }
    Add(Change::Kind::kIdempotencyRecord, record.request_id(), record.SerializeAsString());
  }

  const absl::Status& rejection() const { return rejection_; }

 private:
  const Change* FindLatestChange(Change::Kind kind, std::string_view id) const {
    const auto found = log_batch_.latest_change_indexes_.find(Key(collection_id_, kind, id));
    return found == log_batch_.latest_change_indexes_.end() ? nullptr
                                                            : &log_batch_.changes_[found->second];
  }

  void Add(Change::Kind kind, std::string_view id, std::string value) {
    const size_t index = log_batch_.changes_.size();
    log_batch_.bytes_ += id.size() + value.size();
    log_batch_.changes_.push_back({.kind = kind,
                                   .collection_id = collection_id_,
                                   .sequence = first_sequence_ + index,
                                   .id = log_batch_.strings_.emplace_back(id),
                                   .value = log_batch_.strings_.emplace_back(std::move(value))});
    log_batch_.IndexChange(index);
  }

  PendingLogBatch& log_batch_;
  const uint64_t collection_id_;
  const uint64_t first_sequence_;
  // Used only to read the stored state.
  DocumentBatch stored_;
  std::vector<std::string_view> ids_;
  absl::Status rejection_;
};

absl::Status PendingLogBatch::Add(DocumentStore& store, uint64_t version_floor,
                                  absl::FunctionRef<absl::Status(WriteSink&)> fill) {
  const size_t initial_size = changes_.size();
  Sink sink(*this, store, version_floor);
  absl::Status status = fill(sink);
  status.Update(sink.rejection());
  if (!status.ok() && changes_.size() > initial_size) {
    changes_.resize(initial_size);
    latest_change_indexes_.clear();
    for (size_t index = 0; index < initial_size; ++index) IndexChange(index);
  }
  return status;
}

void PendingLogBatch::IndexChange(size_t index) {
  const Change& change = changes_[index];
  const Change::Kind kind = change.kind == Change::Kind::kDelete ? Change::Kind::kPut : change.kind;
  latest_change_indexes_[Key(change.collection_id, kind, change.id)] = index;
}

}  // namespace fieldstone::shard
