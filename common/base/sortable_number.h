#pragma once

#include <optional>
#include <string>
#include <string_view>

// Encodes numbers as bytes that compare as the numbers do.
//
// The first 8 bytes are an order-preserving form of a double. From 2^53 on, doubles skip integers,
// so a number there that is no double is encoded as the double below it, then its decimal digits.
// Distinct integers therefore never have the same encoding.
namespace fieldstone {

// From this magnitude on, one double is the nearest to several integers.
inline constexpr double kMinAmbiguousInteger = 0x1p53;

std::string EncodeDouble(double number);

// Returns nothing unless `text` is a number within the range of a double.
std::optional<std::string> EncodeNumber(std::string_view text);

// Like EncodeNumber(), but returns nothing unless `text` is a signed 64-bit integer. Forms such as
// 42.0 and 1e3 are accepted only below kMinAmbiguousInteger, since larger ones may have been
// rounded.
std::optional<std::string> EncodeInteger(std::string_view text);

// Returns the encoded number, rounded down to a double.
double DecodeDouble(std::string_view encoded);

// Returns text that EncodeNumber() maps back to `encoded`.
std::string FormatEncodedNumber(std::string_view encoded);

}  // namespace fieldstone
