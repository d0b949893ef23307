#include "common/base/sortable_number.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace fieldstone {
namespace {

constexpr uint64_t kDoubleSignBit = uint64_t{1} << 63;
// More than the 309 of the largest integer in the range of a double.
constexpr size_t kMaxDecimalDigits = 320;

// The magnitude of a number, exactly: 0.`digits` times 10 to the power of `point`.
struct Decimal {
  // Orders correctly only if neither magnitude is 0.
  auto operator<=>(const Decimal&) const = default;

  int64_t point = 0;
  // Without leading or trailing zeros.
  std::string digits;
};

std::optional<double> ParseFiniteDouble(std::string_view text) {
  double number = 0;
  if (!absl::SimpleAtod({text.data(), text.size()}, &number) || !std::isfinite(number))
    return std::nullopt;
  return number;
}

std::string ConvertHexToDecimal(absl::string_view hex) {
  std::string digits;  // Least significant first.
  for (const char nibble : hex) {
    int carry = absl::ascii_isdigit(nibble) ? nibble - '0' : absl::ascii_tolower(nibble) - 'a' + 10;
    for (size_t i = 0; i < digits.size() || carry > 0; ++i, carry /= 10) {
      if (i == digits.size()) digits += '0';
      carry += (digits[i] - '0') * 16;
      digits[i] = static_cast<char>('0' + carry % 10);
    }
  }
  return {digits.rbegin(), digits.rend()};
}

// ParseFiniteDouble() must accept `text`. Returns nothing for a hexadecimal floating-point literal.
std::optional<Decimal> ParseMagnitude(std::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace({text.data(), text.size()});
  if (!absl::ConsumePrefix(&rest, "-")) absl::ConsumePrefix(&rest, "+");
  if (absl::StartsWithIgnoreCase(rest, "0x")) {
    rest.remove_prefix(2);
    if (!std::ranges::all_of(rest, absl::ascii_isxdigit)) return std::nullopt;
    return ParseMagnitude(ConvertHexToDecimal(rest));
  }
  const absl::string_view mantissa = rest.substr(0, rest.find_first_of("eE"));
  int32_t exponent = 0;
  if (mantissa.size() < rest.size() &&
      !absl::SimpleAtoi(rest.substr(mantissa.size() + 1), &exponent)) {
    return std::nullopt;
  }
  Decimal decimal{.point = exponent, .digits = std::string(mantissa)};
  const size_t integer_digits = std::min(mantissa.find('.'), mantissa.size());
  decimal.digits.erase(integer_digits, 1);
  const size_t first = decimal.digits.find_first_not_of('0');
  if (first == std::string::npos) return Decimal();
  decimal.point += static_cast<int64_t>(integer_digits) - static_cast<int64_t>(first);
  decimal.digits.erase(decimal.digits.find_last_not_of('0') + 1).erase(0, first);
  // The last digit is not 0, so what is left is still no integer.
  if (decimal.digits.size() > kMaxDecimalDigits)
    decimal.digits.erase(kMaxDecimalDigits - 1, decimal.digits.size() - kMaxDecimalDigits);
  return decimal;
}

// `integer` has no fraction.
Decimal GetMagnitude(double integer) {
  std::array<char, kMaxDecimalDigits> text;
  char* const end =
      std::to_chars(text.data(), text.data() + text.size(), integer, std::chars_format::fixed, 0)
          .ptr;
  return ParseMagnitude({text.data(), end}).value_or(Decimal());
}

// Among negative numbers, the greater magnitude comes first.
std::string InvertBytes(std::string bytes) {
  for (char& byte : bytes) byte = static_cast<char>(~byte);
  return bytes;
}

// Two bytes of `point`, the digits, and a zero byte, which sorts before any further digit.
std::string EncodeMagnitude(const Decimal& magnitude, bool negative) {
  std::string bytes = {static_cast<char>(magnitude.point >> 8), static_cast<char>(magnitude.point)};
  bytes.append(magnitude.digits) += '\0';
  return negative ? InvertBytes(std::move(bytes)) : bytes;
}

Decimal DecodeMagnitude(std::string_view encoded, bool negative) {
  const std::string bytes = negative ? InvertBytes(std::string(encoded)) : std::string(encoded);
  return {.point = static_cast<uint8_t>(bytes[0]) << 8 | static_cast<uint8_t>(bytes[1]),
          .digits = bytes.substr(2, bytes.size() - 3)};
}

// `magnitude` is at least 1.
std::string FormatMagnitude(Decimal magnitude) {
  constexpr int64_t kMaxPaddedDigits = 21;
  auto& [point, digits] = magnitude;
  if (point < std::ssize(digits)) return digits.insert(point, ".");
  if (point <= std::max<int64_t>(kMaxPaddedDigits, std::ssize(digits)))
    return digits.append(point - digits.size(), '0');
  if (digits.size() > 1) digits.insert(1, ".");
  return absl::StrCat(digits, "e+", point - 1);
}

}  // namespace

std::string EncodeDouble(double number) {
  const auto bits = std::bit_cast<uint64_t>(number + 0.0);  // Adding turns -0 into 0.
  const uint64_t ordered =
      __builtin_bswap64((bits & kDoubleSignBit) != 0 ? ~bits : bits | kDoubleSignBit);
  return {reinterpret_cast<const char*>(&ordered), sizeof(ordered)};
}

std::optional<std::string> EncodeNumber(std::string_view text) {
  const std::optional<double> nearest = ParseFiniteDouble(text);
  if (!nearest) return std::nullopt;
  if (std::abs(*nearest) < kMinAmbiguousInteger) return EncodeDouble(*nearest);
  const Decimal rounded = GetMagnitude(*nearest);
  const Decimal exact = ParseMagnitude(text).value_or(rounded);
  if (exact == rounded) return EncodeDouble(*nearest);
  const bool negative = *nearest < 0;
  const bool was_rounded_up = negative ? exact > rounded : exact < rounded;
  const double below = was_rounded_up
                           ? std::nextafter(*nearest, -std::numeric_limits<double>::infinity())
                           : *nearest;
  return EncodeDouble(below) + EncodeMagnitude(exact, negative);
}

std::optional<std::string> EncodeInteger(std::string_view text) {
  if (int64_t integer = 0; absl::SimpleAtoi({text.data(), text.size()}, &integer))
    return EncodeNumber(text);
  const std::optional<double> nearest = ParseFiniteDouble(text);
  if (!nearest || std::abs(*nearest) >= kMinAmbiguousInteger) return std::nullopt;
  const std::optional<Decimal> exact = ParseMagnitude(text);
  if (!exact || exact->point < std::ssize(exact->digits)) return std::nullopt;
  return EncodeDouble(*nearest);
}

double DecodeDouble(std::string_view encoded) {
  uint64_t ordered = 0;
  encoded.copy(reinterpret_cast<char*>(&ordered), sizeof(ordered));
  ordered = __builtin_bswap64(ordered);
  return std::bit_cast<double>((ordered & kDoubleSignBit) != 0 ? ordered ^ kDoubleSignBit
                                                               : ~ordered);
}

std::string FormatEncodedNumber(std::string_view encoded) {
  const double number = DecodeDouble(encoded);
  const std::string sign = number < 0 ? "-" : "";
  constexpr size_t kMinMagnitudeBytes = 4;
  if (encoded.size() >= sizeof(double) + kMinMagnitudeBytes)
    return sign + FormatMagnitude(DecodeMagnitude(encoded.substr(sizeof(double)), number < 0));
  if (std::abs(number) >= kMinAmbiguousInteger) return sign + FormatMagnitude(GetMagnitude(number));
  const auto format = number == 0 || std::abs(number) >= 1e-6 ? std::chars_format::fixed
                                                              : std::chars_format::scientific;
  std::array<char, 64> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number, format).ptr};
}

}  // namespace fieldstone
