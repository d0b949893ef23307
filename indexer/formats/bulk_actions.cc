#include "indexer/formats/bulk_actions.h"

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/excerpt.h"
#include "common/base/json_object.h"
#include "common/base/status_macros.h"

namespace fieldstone::indexer {
namespace {

struct BulkAction {
  std::string verb;
  JsonObject parameters;
  int64_t line = 0;
};

std::optional<BulkAction> ParseAction(std::string_view json) {
  const std::optional<JsonObject> object = JsonObject::Parse(json);
  if (!object || object->members().size() != 1) return std::nullopt;
  const auto& [verb, value] = object->members().front();
  if (verb != "index" && verb != "create" && verb != "update" && verb != "delete") {
    return std::nullopt;
  }
  std::optional<JsonObject> parameters = JsonObject::Parse(value);
  if (!parameters) return std::nullopt;
  return BulkAction{verb, *std::move(parameters)};
}

// These affect only routing, mappings, ingest pipelines or the response.
constexpr std::array<std::string_view, 14> kIgnoredParameters = {"_type",
                                                                 "routing",
                                                                 "_routing",
                                                                 "parent",
                                                                 "_parent",
                                                                 "_timestamp",
                                                                 "_ttl",
                                                                 "pipeline",
                                                                 "list_executed_pipelines",
                                                                 "dynamic_templates",
                                                                 "retry_on_conflict",
                                                                 "_retry_on_conflict",
                                                                 "_source",
                                                                 "fields"};

absl::Status MakeUnsupportedConditionError(const std::string& name) {
  return absl::InvalidArgumentError(
      absl::StrCat(ToJsonString(name), " has no meaning outside Elasticsearch: remove it"));
}

bool IsSequenceCondition(const std::string& name) {
  return name == "if_seq_no" || name == "if_primary_term";
}

// Sets the external version of `record`. `version` and `type` are empty if the action has none.
absl::Status ReadExternalVersion(const std::optional<std::string>& version, const std::string& type,
                                 Record& record) {
  if (type.empty() || type == "internal") {
    if (!version) return absl::OkStatus();
    return absl::InvalidArgumentError(
        R"("version" needs a "version_type" of "external" or "external_gte": add one, or remove "version")");
  }
  record.allow_equal_version = type == "external_gte";
  if (type != "external" && type != "external_gt" && !record.allow_equal_version) {
    return absl::InvalidArgumentError(absl::StrCat(R"("version_type" is )", QuoteExcerpt(type),
                                                   R"(: use "external" or "external_gte")"));
  }
  if (version && absl::SimpleAtoi(*version, &record.external_version.emplace())) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(R"("version" is )",
                                                 version ? QuoteExcerpt(*version) : "missing",
                                                 ": give an integer from 0 to 2^64 - 1"));
}

// Sets the conditions of `record` from the parameters of `action`. A parameter that is not known
// may be a misspelled condition, so it is an error, as in Elasticsearch.
absl::Status ReadConditions(const BulkAction& action, Record& record) {
  std::optional<std::string> version;
  std::string version_type;
  bool is_create = action.verb == "create";
  for (const auto& [key, value] : action.parameters.members()) {
    const std::string name = absl::AsciiStrToLower(key);
    if (name == "_id" || name == "_index" || value == "null" ||
        std::ranges::count(kIgnoredParameters, name) > 0) {
      continue;
    }
    const std::string text = value.starts_with('"') ? action.parameters.GetText(key) : value;
    if (name == "version" || name == "_version") {
      version = text;
    } else if (name == "version_type" || name == "_version_type") {
      version_type = text;
    } else if (name == "op_type" || name == "optype") {
      if (text != "index" && text != "create") {
        return absl::InvalidArgumentError(
            absl::StrCat(R"("op_type" is )", QuoteExcerpt(text), R"(: use "index" or "create")"));
      }
      is_create |= action.verb == "index" && text == "create";
    } else if (name == "require_alias" || name == "require_data_stream") {
      if (text != "false") return MakeUnsupportedConditionError(key);
    } else if (IsSequenceCondition(name)) {
      return MakeUnsupportedConditionError(key);
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat("the action has the unknown parameter ", QuoteExcerpt(key), ": remove it"));
    }
  }
  if (is_create) record.if_version = 0;
  RETURN_IF_ERROR(ReadExternalVersion(version, version_type, record));
  if (!record.external_version) return absl::OkStatus();
  if (is_create || action.verb == "update") {
    return absl::InvalidArgumentError(absl::StrCat(R"("version" cannot be used with ")",
                                                   is_create ? "create" : "update",
                                                   R"(": use "index" or "delete")"));
  }
  if (!record.id.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(R"(the action has a "version" but no "_id": add one)");
}

class BulkActionReader : public RecordReader {
 public:
  explicit BulkActionReader(std::unique_ptr<RecordReader> values) : values_(std::move(values)) {}

  absl::StatusOr<std::optional<Record>> Next(Deadline deadline) override {
    if (is_bulk_ == false) return values_->Next(deadline);
    while (output_.empty()) {
      ASSIGN_OR_RETURN(std::optional<Record> line, values_->Next(deadline));
      if (!line && !pending_action_) return std::nullopt;
      if (!is_bulk_.has_value() && JsonObject::Parse(line->json)) {
        is_bulk_ = ParseAction(line->json).has_value();
      }
      if (is_bulk_ != true) return line;
      if (line) {
        ProcessLine(*std::move(line));
      } else {
        RejectPendingAction();
      }
    }
    Record record = std::move(output_.front());
    output_.pop_front();
    return record;
  }

  const TextFile& file() const override { return values_->file(); }

 private:
  void ProcessLine(Record line) {
    if (!line.rejection.empty()) {
      pending_action_.reset();
      output_.push_back(std::move(line));
    } else if (std::optional<BulkAction> action = ParseAction(line.json)) {
      RejectPendingAction();
      action->line = line.line;
      if (action->verb == "delete") {
        CompleteAction(*action, {.line = line.line});
      } else {
        pending_action_ = std::move(action);
      }
    } else if (pending_action_) {
      CompleteAction(*std::exchange(pending_action_, std::nullopt), std::move(line));
    } else {
      AddRejection(line.line, R"(an action must come first, such as {"index": {"_id": "a"}})");
    }
  }

  void RejectPendingAction() {
    if (pending_action_) AddRejection(pending_action_->line, "no document follows the action");
    pending_action_.reset();
  }

  void CompleteAction(const BulkAction& action, Record record) {
    record.id = action.parameters.GetText("_id");
    record.allows_generated_id = true;
    if (const std::string error = CheckTarget(action, record.id); !error.empty()) {
      AddRejection(action.line, error);
    } else if (const absl::Status status = ReadConditions(action, record); !status.ok()) {
      AddRejection(action.line, std::string(status.message()));
    } else if (action.verb == "update") {
      CompleteUpdate(std::move(record));
    } else {
      if (action.verb == "delete") record.action = Action::kDelete;
      output_.push_back(std::move(record));
    }
  }

  // Returns an error message if the "_id" or "_index" of `action` is unusable, else an empty
  // string.
  std::string CheckTarget(const BulkAction& action, const std::string& id) {
    if (id.empty()) {
      return action.verb == "update" || action.verb == "delete" ? R"(the action has no "_id")" : "";
    }
    const std::string index = action.parameters.GetText("_index");
    if (index_name_.empty()) index_name_ = index;
    if (index.empty() || index == index_name_) return "";
    return absl::StrCat("the action is for the index \"", index, "\" and earlier ones for \"",
                        index_name_, "\", whose ids may clash: give each index a file of its own");
  }

  void CompleteUpdate(Record record) {
    const JsonObject body = JsonObject::Parse(record.json).value_or(JsonObject());
    const std::string* patch = body.Find("doc");
    if (patch == nullptr || body.Find("script") != nullptr) {
      AddRejection(record.line, R"(an update must be {"doc": {...}}: scripts are not run)");
      return;
    }
    for (const JsonObject::Member& member : body.members()) {
      if (!IsSequenceCondition(member.key)) continue;
      AddRejection(record.line, std::string(MakeUnsupportedConditionError(member.key).message()));
      return;
    }
    // An upsert becomes an update followed by a conditional creation. Exactly one of them succeeds.
    const std::string* upsert_json =
        body.GetText("doc_as_upsert") == "true" ? patch : body.Find("upsert");
    output_.push_back({.line = record.line,
                       .action = Action::kUpdate,
                       .id = record.id,
                       .json = *patch,
                       .ignore_failed_condition = upsert_json != nullptr});
    if (upsert_json == nullptr) return;
    record.json = *upsert_json;
    record.if_version = 0;
    record.ignore_failed_condition = true;
    output_.push_back(std::move(record));
  }

  void AddRejection(int64_t line, std::string cause) {
    output_.push_back(Record::MakeRejected(line, std::move(cause)));
  }

  std::unique_ptr<RecordReader> values_;
  std::optional<bool> is_bulk_;
  std::optional<BulkAction> pending_action_;  // The action whose document is expected next.
  std::string index_name_;
  std::deque<Record> output_;
};

}  // namespace

std::unique_ptr<RecordReader> ReadBulkActions(std::unique_ptr<RecordReader> values) {
  return std::make_unique<BulkActionReader>(std::move(values));
}

}  // namespace fieldstone::indexer
