#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "common/text/language.h"

namespace fieldstone {

// Returns one more than the largest Language::index().
size_t GetLanguageCount();

// Returns the process-wide T(language) that all languages of that name share. It is constructed on
// first use, since most processes need one language, and is then read without a lock.
template <typename T>
const T& PerLanguage(const Language& language) {
  struct Lazy {
    std::once_flag initialized;
    std::optional<T> value;
  };
  static auto* const kInstances = new std::vector<Lazy>(GetLanguageCount());
  Lazy& lazy = (*kInstances)[language.index()];
  std::call_once(lazy.initialized, [&] { lazy.value.emplace(language); });
  return *lazy.value;  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace fieldstone
