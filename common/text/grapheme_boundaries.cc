#include "common/text/grapheme_boundaries.h"

#include <unicode/brkiter.h>
#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/utext.h>

#include <cstdint>

#include "common/text/code_points.h"
#include "common/text/icu_support.h"

namespace fieldstone {
namespace {

// There is always a boundary between two standalone characters.
bool IsStandalone(char32_t c) {
  const int32_t kind = u_getIntPropertyValue(static_cast<UChar32>(c), UCHAR_GRAPHEME_CLUSTER_BREAK);
  return kind == U_GCB_OTHER || kind == U_GCB_LF || kind == U_GCB_LV || kind == U_GCB_LVT;
}

}  // namespace

struct GraphemeBoundaries::Breaker {
  explicit Breaker(std::string_view text) {
    // Cloning is several times faster than loading the rules.
    static const icu::BreakIterator* const kPrototype =
        icu::BreakIterator::createCharacterInstance(icu::Locale::getRoot(), IcuMustSucceed());
    const icu::LocalUTextPointer utf8(
        utext_openUTF8(nullptr, text.data(), static_cast<int64_t>(text.size()), IcuMustSucceed()));
    iterator.reset(kPrototype->clone());
    iterator->setText(utf8.getAlias(), IcuMustSucceed());
  }

  std::unique_ptr<icu::BreakIterator> iterator;
};

GraphemeBoundaries::GraphemeBoundaries(std::string_view text) : text_(text) {}
GraphemeBoundaries::~GraphemeBoundaries() = default;

GraphemeBoundaries::Cluster GraphemeBoundaries::FindCluster(size_t offset) {
  if (offset >= last_cluster_.begin && offset < last_cluster_.end) return last_cluster_;
  if (offset == last_cluster_.end ||
      (IsStandalone(CodePointBefore(text_, offset)) && IsStandalone(CodePointAt(text_, offset)))) {
    return {offset, offset};
  }
  if (breaker_ == nullptr) breaker_ = std::make_unique<Breaker>(text_);
  last_cluster_.end = breaker_->iterator->following(static_cast<int32_t>(offset));
  last_cluster_.begin = breaker_->iterator->previous();
  return last_cluster_;
}

}  // namespace fieldstone
