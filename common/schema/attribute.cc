#include "common/schema/attribute.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "common/base/excerpt.h"
#include "common/base/sortable_number.h"
#include "common/base/status_macros.h"

namespace fieldstone {
namespace {

// The accepted range of epoch seconds, from 1973 to 5138. A smaller number is more likely a date in
// another format, and a larger one is in milliseconds. Both are rejected as ambiguous.
constexpr double kMinEpochSeconds = 1e8;
constexpr double kMaxEpochSeconds = 1e11;

// The period that a time's text names.
enum class TimePrecision : uint8_t { kInstant, kDay, kMonth, kYear };

struct TimeFormat {
  const char* pattern;
  TimePrecision precision = TimePrecision::kInstant;
};

// No format has a numeric day and month before the year, since 03/04 is ambiguous.
constexpr TimeFormat kTimeFormats[] = {{"%E4Y-%m-%d%ET%H:%M:%E*S%Ez"},
                                       {"%E4Y-%m-%d", TimePrecision::kDay},
                                       {"%E4Y-%m-%d%ET%H:%M:%E*S"},
                                       {"%E4Y-%m-%d %H:%M:%E*S"},
                                       {"%E4Y-%m-%d %H:%M:%E*S %Ez"},
                                       {"%E4Y-%m-%d%ET%H:%M"},
                                       {"%E4Y-%m-%d%ET%H:%M%Ez"},
                                       {"%E4Y-%m-%d %H:%M"},
                                       {"%E4Y-%m-%d %H:%M %Ez"},
                                       {"%E4Y-%m-%d %H:%M:%E*S UTC"},
                                       {"%b %E4Y", TimePrecision::kMonth},
                                       {"%E4Y/%m/%d", TimePrecision::kDay},
                                       {"%E4Y/%m/%d %H:%M:%E*S"},
                                       {"%E4Y/%m/%d %H:%M"},
                                       {"%E4Y.%m.%d", TimePrecision::kDay},
                                       {"%E4Y-%m", TimePrecision::kMonth},
                                       {"%E4Y", TimePrecision::kYear},
                                       {"%d %b %E4Y", TimePrecision::kDay},
                                       {"%d-%b-%E4Y", TimePrecision::kDay},
                                       {"%b %d, %E4Y", TimePrecision::kDay},
                                       {"%b %d %E4Y", TimePrecision::kDay},
                                       {"%a, %d %b %E4Y %H:%M:%S GMT"},
                                       {"%a, %d %b %E4Y %H:%M:%S %z"}};

struct ParsedTime {
  // The start of the period, in seconds since 1970.
  double seconds;
  TimePrecision precision = TimePrecision::kInstant;
};

// Rounds to the precision that ToText() prints.
double RoundToMicroseconds(double seconds) { return std::round(seconds * 1e6) / 1e6; }

std::optional<ParsedTime> ParseTimeValue(absl::string_view text) {
  std::string normalized(absl::StripAsciiWhitespace(text));
  if (normalized.size() == 8 && std::ranges::all_of(normalized, absl::ascii_isdigit)) {
    normalized.insert(6, "-").insert(4, "-");
  }
  for (const auto& [pattern, precision] : kTimeFormats) {
    absl::Time time;
    if (!absl::ParseTime(pattern, normalized, &time, nullptr)) continue;
    // absl::ParseTime() accepts "infinite-future" and "infinite-past" under any format.
    const double seconds = absl::ToDoubleSeconds(time - absl::UnixEpoch());
    if (!std::isfinite(seconds)) return std::nullopt;
    // 23:59:59.9999999 must not be rounded into the next day.
    constexpr double kSecondsPerDay = 24 * 3600;
    const double rounded = RoundToMicroseconds(seconds);
    const bool crosses_midnight = std::fmod(rounded, kSecondsPerDay) == 0 &&
                                  time < absl::FromUnixSeconds(static_cast<int64_t>(rounded));
    return ParsedTime{crosses_midnight ? rounded - 1e-6 : seconds, precision};
  }
  double seconds = 0;
  if (!absl::SimpleAtod(text, &seconds)) return std::nullopt;
  const bool in_range =
      std::abs(seconds) >= kMinEpochSeconds && std::abs(seconds) < kMaxEpochSeconds;
  return seconds == 0 || in_range ? std::optional(ParsedTime{seconds}) : std::nullopt;
}

std::string EncodeSeconds(double seconds) { return EncodeDouble(RoundToMicroseconds(seconds)); }

// The first instant after the day, month or year of `date`, in seconds since 1970.
double GetPeriodEnd(ParsedTime date) {
  const absl::CivilSecond epoch(1970);
  const absl::CivilSecond start = epoch + static_cast<int64_t>(date.seconds);
  absl::CivilSecond end = absl::CivilDay(start) + 1;
  if (date.precision == TimePrecision::kMonth) end = absl::CivilMonth(start) + 1;
  if (date.precision == TimePrecision::kYear) end = absl::CivilYear(start) + 1;
  return static_cast<double>(end - epoch);
}

}  // namespace

absl::StatusOr<std::string> Attribute::ToSortable(std::string_view text) const {
  const absl::string_view input(text.data(), text.size());
  std::string expected;
  switch (type) {
    case AttributeType::kKeyword:
      if (!text.empty() && text.size() <= kMaxKeywordBytes) return std::string(text);
      expected = absl::StrCat("1 to ", kMaxKeywordBytes, " bytes");
      break;
    case AttributeType::kNumber:
      if (std::optional<std::string> number = EncodeNumber(text)) return *std::move(number);
      expected = "a number such as 1234.5, with a decimal point and no separators or units";
      break;
    case AttributeType::kInteger:
      if (std::optional<std::string> integer = EncodeInteger(text)) return *std::move(integer);
      expected = absl::StrCat("an integer from ", INT64_MIN, " to ", INT64_MAX, " in plain digits");
      break;
    case AttributeType::kBoolean:
      if (bool value = false; absl::SimpleAtob(absl::StripAsciiWhitespace(input), &value)) {
        return value ? "true" : "false";
      }
      expected = "true or false";
      break;
    case AttributeType::kTime:
      if (const std::optional<ParsedTime> time = ParseTimeValue(input))
        return EncodeSeconds(time->seconds);
      expected = "a time such as 2024-05-31 or 2024-05-31T14:30:00+02:00, or seconds since 1970";
      break;
  }
  return absl::InvalidArgumentError(absl::StrCat("the attribute '", name, "' cannot be ",
                                                 QuoteExcerpt(text), ": give ", expected));
}

absl::StatusOr<SortableRange> Attribute::ToRange(std::string_view text) const {
  const std::optional<ParsedTime> time =
      type == AttributeType::kTime ? ParseTimeValue({text.data(), text.size()}) : std::nullopt;
  if (time && time->precision != TimePrecision::kInstant)
    return SortableRange{EncodeSeconds(time->seconds), EncodeSeconds(GetPeriodEnd(*time))};
  ASSIGN_OR_RETURN(const std::string value, ToSortable(text));
  return SortableRange{value, value + '\0'};
}

std::string Attribute::ToText(std::string_view sortable) const {
  if (type == AttributeType::kTime) {
    const auto microseconds = static_cast<int64_t>(std::round(DecodeDouble(sortable) * 1e6));
    return absl::FormatTime("%E4Y-%m-%d%ET%H:%M:%E*SZ", absl::FromUnixMicros(microseconds),
                            absl::UTCTimeZone());
  }
  const bool is_numeric = type == AttributeType::kNumber || type == AttributeType::kInteger;
  return is_numeric ? FormatEncodedNumber(sortable) : std::string(sortable);
}

}  // namespace fieldstone
