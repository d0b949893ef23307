#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/json_object.h"

namespace fieldstone::indexer {

// A --map rule: the value of `key` comes from `column`, which is a column name, a key, or a path
// such as "a.b".
struct KeyRule {
  std::string key;
  std::string column;
};

// Renames the keys of records to those that a collection expects. Not thread-safe.
class KeyMapping {
 public:
  // Each rule's key must be "id", a field or an attribute. Only a field may have several rules.
  static absl::StatusOr<KeyMapping> Create(std::vector<KeyRule> rules,
                                           std::vector<std::string> fields,
                                           const std::vector<std::string>& attributes);

  bool empty() const { return rules_.empty(); }
  // The column that holds ids, or empty if no rule names one.
  std::string id_column() const;
  // Returns "id", the collection's fields and attributes, and the columns of the rules.
  std::vector<std::string> GetKnownNames() const;

  // Applies the rules to `record`, and the implicit ones for BEIR corpora and Elasticsearch hits.
  // Returns whether a rule supplied the id.
  bool Apply(JsonObject& record);
  // Applies the rules to `page`, except the rule for the id: a page's id is its path.
  void ApplyToPage(JsonObject& page);

  // Returns the columns of the rules that no record has had so far.
  std::vector<std::string> GetUnseenColumns() const;

  // Each of `keys` is among unseen_keys() until a mapped record or page has it.
  void ExpectKeys(std::vector<std::string> keys) { unseen_keys_ = std::move(keys); }
  void MarkKeysSeen(const JsonObject& document);
  const std::vector<std::string>& unseen_keys() const { return unseen_keys_; }

 private:
  struct Rule : KeyRule {
    bool seen = false;
  };

  bool IsField(const std::string& key) const;
  void ApplyExportFormat(JsonObject& record) const;
  bool ApplyRules(JsonObject& record, bool with_id);

  std::vector<Rule> rules_;
  std::vector<std::string> unseen_keys_;
  std::vector<std::string> fields_;
  std::vector<std::string> keys_;  // "id", the fields and the attributes.
};

}  // namespace fieldstone::indexer
