#include "tools/cli/flag_values.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "common/base/status_macros.h"
#include "indexer/formats/request_files.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {
namespace {

// Small enough that no clock or counter overflows.
constexpr double kMaxNumber = 1e9;
constexpr double kMinNumber = 1e-3;

absl::Status CheckValue(bool condition, absl::string_view message) {
  return condition ? absl::OkStatus() : absl::InvalidArgumentError(message);
}

bool IsInRange(double number) { return number >= kMinNumber && number <= kMaxNumber; }

ValueParser BindAddress(std::string& value, int min_port) {
  return [&value, min_port](const std::string& text) {
    value = text;
    const size_t colon = text.rfind(':');
    int port = 0;
    return CheckValue(colon != std::string::npos && colon > 0 &&
                          absl::SimpleAtoi(text.substr(colon + 1), &port) && port >= min_port &&
                          port <= std::numeric_limits<uint16_t>::max() &&
                          text.find('/') == std::string::npos,
                      "give HOST:PORT, such as 127.0.0.1:7700");
  };
}

}  // namespace

ValueParser BindPath(std::string& value) {
  return [&value](const std::string& text) {
    value = text;
    return CheckValue(!text.empty() && !text.starts_with("--"), "the flag needs a value");
  };
}

ValueParser BindText(std::string& value) {
  return [&value](const std::string& text) {
    RETURN_IF_ERROR(BindPath(value)(text));
    return CheckValue(indexer::IsUtf8(text), "give UTF-8 text");
  };
}

ValueParser BindInteger(int& value, int min_value, int max_value) {
  return [&value, min_value, max_value](const std::string& text) {
    return CheckValue(absl::SimpleAtoi(text, &value) && value >= min_value && value <= max_value,
                      absl::StrCat("give a whole number from ", min_value, " to ", max_value));
  };
}

ValueParser BindVersion(std::optional<uint64_t>& value) {
  return [&value](const std::string& text) {
    return absl::SimpleAtoi(text, &value.emplace())
               ? absl::OkStatus()
               : absl::InvalidArgumentError("give a whole number");
  };
}

std::vector<std::string> SplitList(const std::string& list) {
  std::vector<std::string> items = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

ValueParser BindNumber(double& value) {
  return [&value](const std::string& text) {
    return CheckValue(absl::SimpleAtod(text, &value) && IsInRange(value), "give a number above 0");
  };
}

ValueParser BindSeconds(double& value) {
  return [&value](const std::string& text) {
    absl::Duration duration;
    const bool parsed =
        absl::ParseDuration(text, &duration) || absl::ParseDuration(text + "s", &duration);
    value = absl::ToDoubleSeconds(duration);
    return CheckValue(parsed && IsInRange(value),
                      "give a time of at least 1ms, such as 2.5 or 250ms");
  };
}

ValueParser BindSize(size_t& bytes, size_t min_value) {
  return [&bytes, min_value](const std::string& text) {
    const std::string upper = absl::AsciiStrToUpper(text);
    absl::string_view digits = upper;
    if (!absl::ConsumeSuffix(&digits, "IB")) absl::ConsumeSuffix(&digits, "B");
    int shift = 0;
    if (const size_t unit = absl::string_view("KMGT").find(digits.empty() ? '?' : digits.back());
        unit != absl::string_view::npos) {
      shift = 10 * static_cast<int>(unit + 1);
      digits.remove_suffix(1);
    }
    double number = 0;
    const double size = absl::SimpleAtod(digits, &number) ? std::ldexp(number, shift) : 0;
    RETURN_IF_ERROR(CheckValue(
        size >= static_cast<double>(min_value) && size < 0x1p60,
        absl::StrCat("give a size of at least ", FormatBytes(static_cast<double>(min_value)),
                     ", such as 512M or 2G")));
    bytes = static_cast<size_t>(size);
    return absl::OkStatus();
  };
}

ValueParser BindServerAddress(std::string& value) { return BindAddress(value, 1); }
ValueParser BindListenAddress(std::string& value) { return BindAddress(value, 0); }

absl::Status CheckUtf8(const std::vector<std::string>& operands) {
  if (std::ranges::all_of(operands, indexer::IsUtf8)) return absl::OkStatus();
  return UsageError("an argument is not valid UTF-8: check the terminal's encoding");
}

}  // namespace fieldstone::cli
