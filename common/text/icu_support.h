#pragma once

#include <unicode/errorcode.h>
#include <unicode/unistr.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "spdlog/spdlog.h"

namespace fieldstone {

// The status argument for an ICU call that can fail only if memory or ICU's data is missing.
// Continuing would index wrong terms, so the destructor aborts the process on failure.
class IcuMustSucceed : public icu::ErrorCode {
 public:
  ~IcuMustSucceed() override {
    if (isSuccess()) return;
    spdlog::critical("ICU failed with {}", errorName());
    std::abort();
  }
};

inline icu::UnicodeString ToUtf16(std::u32string_view text) {
  return icu::UnicodeString::fromUTF32(reinterpret_cast<const UChar32*>(text.data()),
                                       static_cast<int32_t>(text.size()));
}

}  // namespace fieldstone
