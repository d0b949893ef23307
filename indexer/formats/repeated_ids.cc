#include "indexer/formats/repeated_ids.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/hash.h"
#include "common/base/json_object.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

// The text between the brackets of a JSON array, or any other value as it is.
std::string StripBrackets(const std::string& json) {
  return json.starts_with('[') ? TrimWhitespace(json.substr(1, json.size() - 2)) : json;
}

bool IsEmptyValue(const std::string& json) {
  return json == "null" || json == R"("")" || StripBrackets(json).empty();
}

std::string MergeValues(std::vector<std::string> values) {
  while (values.size() > 1 && IsEmptyValue(values.back())) values.pop_back();
  const auto is_compatible = [&](const std::string& value) {
    return value == values.back() || IsEmptyValue(value);
  };
  if (std::ranges::all_of(values, is_compatible)) return values.back();
  // Fields and attributes take no nested arrays.
  for (std::string& value : values) value = IsEmptyValue(value) ? "null" : StripBrackets(value);
  return absl::StrCat("[", absl::StrJoin(values, ","), "]");
}

}  // namespace

bool RepeatedIdDetector::Add(std::string_view id, std::string_view content) {
  const uint64_t id_hash = StableHash(id);
  const Entry entry = {static_cast<uint32_t>(id_hash >> 32), static_cast<uint32_t>(id_hash),
                       static_cast<uint32_t>(StableHash(content))};
  std::vector<Entry>& bucket = buckets_[static_cast<uint16_t>(std::hash<std::string_view>()(id))];
  if (bucket.size() == bucket.capacity()) bucket.reserve(bucket.size() + (bucket.size() / 8) + 4);
  const auto next = std::ranges::lower_bound(bucket, Entry{entry[0], entry[1], 0});
  if (next != bucket.end() && (*next)[0] == entry[0] && (*next)[1] == entry[1]) {
    return *next == entry;
  }
  bucket.insert(next, entry);
  return true;
}

RecordMerger::RecordMerger(Record first)
    : first_(std::move(first)), byte_count_(first_.json.size()) {}

bool RecordMerger::Add(const Record& record) {
  if (record.json == first_.json) return true;
  if (byte_count_ + record.json.size() > kMaxDocumentBytes) return false;
  byte_count_ += record.json.size();
  if (record_count_ == 0) AddValues(first_.json);
  AddValues(record.json);
  return true;
}

void RecordMerger::AddValues(const std::string& json) {
  const JsonObject object = JsonObject::Parse(json).value_or(JsonObject());
  for (const auto& [key, value] : object.members()) {
    // The ids 7 and "7" are equal.
    if (record_count_ > 0 && EqualsIgnoreCase(key, "id")) continue;
    const auto [entry, is_new] = column_indexes_.try_emplace(key, columns_.size());
    if (is_new) columns_.push_back({.key = key});
    std::vector<std::string>& values = columns_[entry->second].values;
    values.resize(record_count_, "null");
    values.push_back(value);
  }
  ++record_count_;
}

Record RecordMerger::Finish() {
  if (record_count_ == 0) return std::move(first_);
  JsonObject merged;
  for (Column& column : columns_) merged.Add(column.key, MergeValues(std::move(column.values)));
  first_.json = merged.ToJson();
  return std::move(first_);
}

}  // namespace fieldstone::indexer
