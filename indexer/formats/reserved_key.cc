#include "indexer/formats/reserved_key.h"

#include <optional>
#include <utility>

namespace fieldstone::indexer {

void SetReservedKey(JsonObject& object, const std::string& key, std::string value) {
  if (std::optional<std::string> old_value = object.Take(key); old_value && *old_value != value) {
    std::string backup_key = "original_" + key;
    while (object.Find(backup_key) != nullptr) backup_key += '_';
    object.Add(std::move(backup_key), *std::move(old_value));
  }
  object.Prepend(key, std::move(value));
}

}  // namespace fieldstone::indexer
