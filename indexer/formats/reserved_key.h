#pragma once

#include <string>

#include "common/base/json_object.h"

namespace fieldstone::indexer {

// Makes `key`, with the JSON text `value`, the first member of `object`. If the key had a different
// value, that is kept under "original_KEY", so that no input is lost.
void SetReservedKey(JsonObject& object, const std::string& key, std::string value);

}  // namespace fieldstone::indexer
