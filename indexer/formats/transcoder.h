#pragma once

#include <unicode/ucnv.h>

#include <array>
#include <string>
#include <string_view>

namespace fieldstone::indexer {

// Converts a byte stream to UTF-8. A character may be split between two chunks. Not thread-safe.
class Transcoder {
 public:
  // Replaces bytes that are invalid in the encoding. It is not valid UTF-8, so a record that
  // contains it is rejected.
  static constexpr char kUndecodable[] = "\xFF";

  // As in browsers, an `encoding` such as Latin-1 or GB2312 is decoded as its superset.
  explicit Transcoder(const std::string& encoding);
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;

  // False if the encoding is unknown, or after a failure.
  bool ok() const { return U_SUCCESS(error_) != 0; }

  // Appends the conversion of `bytes` to `text`. `last` marks the final chunk. Returns ok().
  bool Append(std::string_view bytes, bool last, std::string& text);

 private:
  UErrorCode error_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_write_ = pivot_.data();
};

}  // namespace fieldstone::indexer
