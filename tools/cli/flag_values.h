#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "tools/cli/command.h"

// Parsers of flag values. Each Bind function returns a parser that validates a value and stores it
// in the first argument, which must outlive the parser.
namespace fieldstone::cli {

// Accepts a non-empty string, so that an unset shell variable is not taken for an omitted flag.
ValueParser BindPath(std::string& value);
// Accepts non-empty UTF-8, as the string fields of a request require.
ValueParser BindText(std::string& value);
ValueParser BindInteger(int& value, int min_value, int max_value);
// Accepts a document version.
ValueParser BindVersion(std::optional<uint64_t>& value);
// Accepts a number from 1e-3 to 1e9.
ValueParser BindNumber(double& value);
// Accepts a positive duration: a number of seconds, or a number with a unit, such as "250ms".
ValueParser BindSeconds(double& value);
// Accepts a byte count such as "512M" or "2GiB". Units are powers of 1024.
ValueParser BindSize(size_t& bytes, size_t min_value);
// Accept HOST:PORT. Only a listen address may have port 0.
ValueParser BindServerAddress(std::string& value);
ValueParser BindListenAddress(std::string& value);

// Accepts one of the names in `choices`.
template <typename Value>
ValueParser BindChoice(Value& value, std::vector<std::pair<std::string, Value>> choices) {
  return [&value, choices = std::move(choices)](const std::string& text) {
    std::string names;
    for (const auto& [name, choice] : choices) {
      if (name == text) {
        value = choice;
        return absl::OkStatus();
      }
      names += (names.empty() ? "" : ", ") + name;
    }
    return absl::InvalidArgumentError("give one of " + names);
  };
}

// Splits `list` at commas, trims each item, and drops the empty ones.
std::vector<std::string> SplitList(const std::string& list);

// Returns a usage error unless every operand is UTF-8.
absl::Status CheckUtf8(const std::vector<std::string>& operands);

}  // namespace fieldstone::cli
