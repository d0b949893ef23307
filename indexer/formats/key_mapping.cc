#include "indexer/formats/key_mapping.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "indexer/formats/reserved_key.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

bool ContainsName(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

// Combines JSON `values` into one value for a text field. A value that contains objects is returned
// unchanged, for the parser to reject.
std::string ToTextFieldValue(const std::vector<std::string>& values) {
  std::vector<std::string> texts;
  for (const std::string& value : values) {
    const bool has_object = value.starts_with('{') || value.starts_with("[{");
    if (has_object || (values.size() == 1 && (value.starts_with('"') || value == "null"))) {
      return value;
    }
    std::ranges::move(ParseJsonScalars(value), std::back_inserter(texts));
  }
  return ToJsonStringArray(texts);
}

}  // namespace

absl::StatusOr<KeyMapping> KeyMapping::Create(std::vector<KeyRule> rules,
                                              std::vector<std::string> fields,
                                              const std::vector<std::string>& attributes) {
  KeyMapping mapping;
  mapping.fields_ = std::move(fields);
  std::vector<std::string>& keys = mapping.keys_ = {"id"};
  keys.insert(keys.end(), mapping.fields_.begin(), mapping.fields_.end());
  keys.insert(keys.end(), attributes.begin(), attributes.end());
  for (KeyRule& rule : rules) {
    rule.key = ToLowerAscii(rule.key);
    if (!ContainsName(keys, rule.key)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--map takes FIELD=COLUMN, and \"", rule.key,
          "\" is no field or attribute of the collection, which has: ", absl::StrJoin(keys, ", ")));
    }
    if (!mapping.IsField(rule.key) &&
        std::ranges::count(mapping.rules_, rule.key, &KeyRule::key) > 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("\"", rule.key, "\" can be taken from only one column"));
    }
    mapping.rules_.push_back({std::move(rule)});
  }
  return mapping;
}

std::string KeyMapping::id_column() const {
  const auto rule = std::ranges::find(rules_, "id", &KeyRule::key);
  return rule == rules_.end() ? "" : rule->column;
}

std::vector<std::string> KeyMapping::GetKnownNames() const {
  std::vector<std::string> names = keys_;
  for (const Rule& rule : rules_) names.push_back(rule.column);
  return names;
}

bool KeyMapping::IsField(const std::string& key) const { return ContainsName(fields_, key); }

bool KeyMapping::Apply(JsonObject& record) {
  const bool is_export = record.Find("id") == nullptr && record.Find("_id") != nullptr;
  if (is_export && record.Find("_source") != nullptr) {
    if (std::optional<JsonObject> source = JsonObject::Parse(*record.Find("_source"))) {
      SetReservedKey(*source, "_id", *record.Take("_id"));
      record = *std::move(source);
    }
  }
  const bool has_mapped_id = ApplyRules(record, /*with_id=*/true);
  if (is_export) ApplyExportFormat(record);
  return has_mapped_id;
}

void KeyMapping::ApplyToPage(JsonObject& page) {
  ApplyRules(page, /*with_id=*/false);
  MarkKeysSeen(page);
}

void KeyMapping::MarkKeysSeen(const JsonObject& document) {
  std::erase_if(unseen_keys_,
                [&](const std::string& key) { return document.Find(key) != nullptr; });
}

void KeyMapping::ApplyExportFormat(JsonObject& record) const {
  if (IsField("body") && !ContainsName(keys_, "text") && record.Find("body") == nullptr) {
    if (std::optional<std::string> text = record.Take("text")) record.Add("body", *std::move(text));
  }
  if (!id_column().empty()) return;
  if (std::optional<std::string> id = record.Take("_id")) {
    SetReservedKey(record, "id", *std::move(id));
  }
}

bool KeyMapping::ApplyRules(JsonObject& record, bool with_id) {
  std::map<std::string, std::vector<std::string>, std::greater<>> values;
  for (Rule& rule : rules_) {
    if (rule.key == "id" && !with_id) continue;
    if (std::optional<std::string> value = record.FindNested(rule.column)) {
      rule.seen = true;
      values[rule.key].push_back(*std::move(value));
    }
  }
  for (const Rule& rule : rules_) {
    // A column is kept if it is only copied to the id, or is itself a field or attribute.
    const std::string name = ToLowerAscii(rule.column);
    const bool keep_column =
        rule.key == "id" || (ContainsName(keys_, name) && !values.contains(name));
    if (!keep_column) record.Take(rule.column);
  }
  for (auto& [key, key_values] : values) {
    SetReservedKey(record, key,
                   IsField(key) ? ToTextFieldValue(key_values) : std::move(key_values.front()));
  }
  return values.contains("id");
}

std::vector<std::string> KeyMapping::GetUnseenColumns() const {
  std::vector<std::string> columns;
  for (const Rule& rule : rules_) {
    if (!rule.seen) columns.push_back(rule.column);
  }
  return columns;
}

}  // namespace fieldstone::indexer
