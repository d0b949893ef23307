#include "shard/storage/document_batch.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "common/base/status_macros.h"
#include "common/schema/origin.h"
#include "rocksdb/db.h"
#include "shard/storage/document_encoding.h"
#include "shard/storage/keys.h"
#include "shard/storage/write_batch.h"

namespace fieldstone::shard {

absl::Status DocumentBatch::LookUpIds(std::span<const std::string_view> ids) {
  std::vector<uint32_t> by_id(ids.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  std::ranges::stable_sort(by_id, {}, [ids](uint32_t item) { return ids[item]; });
  document_indexes_.resize(ids.size());
  documents_.reserve(ids.size());
  id_keys_.reserve(ids.size());
  for (const uint32_t item : by_id) {
    if (documents_.empty() || documents_.back().id != ids[item]) {
      documents_.push_back({.id = ids[item]});
      id_keys_.push_back(keys::Id(store_.collection(), ids[item]));
    }
    document_indexes_[item] = documents_.size() - 1;
  }

  const Database& database = store_.database();
  ASSIGN_OR_RETURN(origin_bound_, database.ReadNumber(keys::OriginBound(store_.collection())));
  const std::vector<rocksdb::Slice> slices(id_keys_.begin(), id_keys_.end());
  std::vector<rocksdb::PinnableSlice> values(slices.size());
  std::vector<rocksdb::Status> statuses(slices.size());
  database.reader().MultiGet({}, kIdsFamily, slices.size(), slices.data(), values.data(),
                             statuses.data(), /*sorted_input=*/true);
  for (size_t i = 0; i < documents_.size(); ++i) {
    ASSIGN_OR_RETURN(documents_[i].sequence, DecodeSequence(statuses[i], values[i].ToStringView()));
    documents_[i].stored_sequence = documents_[i].sequence;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> DocumentBatch::GetJson(size_t item) const {
  const Document& document = documents_[document_indexes_[item]];
  if (document.version) return std::string(versions_[*document.version].json);
  ASSIGN_OR_RETURN(fieldstone::v1::Document stored, store_.TakeSnapshot()->Read(document.sequence));
  return std::move(*stored.mutable_json());
}

bool DocumentBatch::MayHaveOrigin(size_t item) const {
  const Document& document = documents_[document_indexes_[item]];
  return document.version || !origin_bound_ || document.sequence < *origin_bound_;
}

absl::StatusOr<ExternalVersion> DocumentBatch::GetExternalVersion(std::string_view id) const {
  const auto changed = external_versions_.find(id);
  if (changed != external_versions_.end()) return changed->second;
  return store_.ReadExternalVersion(id);
}

void DocumentBatch::Put(size_t item, std::string_view json) {
  Delete(item);
  Document& document = documents_[document_indexes_[item]];
  document.sequence = next_sequence_++;
  document.version = versions_.size();
  versions_.push_back({&document, json});
  json_bytes_ += json.size();
}

void DocumentBatch::Delete(size_t item) {
  Document& document = documents_[document_indexes_[item]];
  document.sequence = 0;
  if (const std::optional<size_t> version = std::exchange(document.version, std::nullopt)) {
    json_bytes_ -= std::exchange(versions_[*version], {}).json.size();
  }
}

std::vector<uint64_t> DocumentBatch::GetRemovedSequences() const {
  std::vector<uint64_t> removed;
  for (const Document& document : documents_) {
    if (document.stored_sequence != 0 && document.stored_sequence != document.sequence) {
      removed.push_back(document.stored_sequence);
    }
  }
  std::ranges::sort(removed);
  return removed;
}

void DocumentBatch::LogAllChanges() {
  std::vector<storage::v1::ChangeLogEntry> entries(
      std::max<size_t>(idempotency_records_.size(), 1));
  for (size_t i = 0; i < idempotency_records_.size(); ++i)
    *entries[i].mutable_idempotency_record() = idempotency_records_[i];
  for (const Document& document : documents_) {
    if (document.stored_sequence != 0 && document.sequence == 0) {
      entries[0].add_deleted_ids(std::string(document.id));
    }
  }
  for (const auto& [id, version] : external_versions_)
    entries[0].add_versioned_ids(std::string(id));
  if (idempotency_records_.empty() && external_versions_.empty() &&
      entries[0].deleted_ids().empty())
    return;
  for (storage::v1::ChangeLogEntry& entry : entries) AppendToChangeLog(std::move(entry));
}

absl::Status DocumentBatch::Write() {
  Database& database = store_.database();
  const uint64_t collection = store_.collection();
  size_t bytes = json_bytes_;
  for (const Document& document : documents_) bytes += 2 * document.id.size() + 64;
  WriteBatch batch(database, bytes);

  for (size_t i = 0; i < documents_.size(); ++i) {
    const Document& document = documents_[i];
    if (document.sequence == document.stored_sequence) continue;
    if (document.sequence == 0) {
      batch.Delete(kIdsFamily, id_keys_[i]);
    } else {
      batch.Put(kIdsFamily, id_keys_[i], keys::Prefix(document.sequence));
    }
  }
  for (const auto [document, json] : versions_) {
    if (document == nullptr) continue;
    const auto id_bytes = static_cast<StoredDocument::IdLength>(document->id.size());
    const std::array<rocksdb::Slice, 3> parts = {
        rocksdb::Slice(reinterpret_cast<const char*>(&id_bytes), sizeof(id_bytes)), document->id,
        json};
    batch.Put(kDocumentsFamily, keys::Numbered(collection, document->sequence),
              rocksdb::SliceParts(parts.data(), parts.size()));
  }
  const auto has_origin = [](const Version& version) {
    return fieldstone::MayHaveOrigin(version.json);
  };
  if (std::ranges::any_of(versions_, has_origin)) {
    batch.Put(kStateFamily, keys::OriginBound(collection), keys::Prefix(next_sequence()));
  } else if (!origin_bound_ && !versions_.empty()) {
    batch.Put(kStateFamily, keys::OriginBound(collection), keys::Prefix(first_sequence_));
  }
  for (const uint64_t sequence : GetRemovedSequences()) {
    batch.Delete(kDocumentsFamily, keys::Numbered(collection, sequence));
    batch.Put(kStateFamily, keys::Tombstone(collection, sequence), "");
  }
  for (const auto& [id, version] : external_versions_) {
    const std::string key = keys::ExternalVersion(collection, id);
    if (version) {
      batch.Put(kStateFamily, key, EncodeExternalVersion(version));
    } else {
      batch.Delete(kStateFamily, key);
    }
  }
  for (const storage::v1::IdempotencyRecord& record : idempotency_records_) {
    batch.Put(kStateFamily, keys::IdempotencyRecord(collection, record.request_id()),
              record.SerializeAsString());
  }
  for (const auto& [sequence, entry] : change_log_) {
    batch.Put(kStateFamily, keys::ChangeLogEntry(collection, sequence), entry.SerializeAsString());
  }
  if (batch.empty()) return absl::OkStatus();
  batch.Put(kStateFamily, keys::NextSequence(collection), keys::Prefix(next_sequence()));
  batch.CountAsWrite();
  return database.Write(batch);
}

}  // namespace fieldstone::shard
