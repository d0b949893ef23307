#include "shard/segment/format_compatibility.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/base/sortable_number.h"
#include "common/base/status_macros.h"
#include "shard/segment/column.h"

namespace fieldstone::shard {
namespace {

// Whether a value of `column` may differ from what kSegmentFormat stores for its document.
bool MayHoldRoundedValue(const Column& column, AttributeType type) {
  if (column.value_count() == 0) return false;
  if (type == AttributeType::kNumber) {
    return DecodeDouble(column.GetValue(1)) <= -kMinAmbiguousInteger ||
           DecodeDouble(column.GetValue(column.value_count())) >= kMinAmbiguousInteger;
  }
  if (type != AttributeType::kTime) return false;
  constexpr double kSecondsPerDay = 24 * 3600;
  for (uint32_t ordinal = 1; ordinal <= column.value_count(); ++ordinal) {
    if (std::fmod(DecodeDouble(column.GetValue(ordinal)), kSecondsPerDay) == 0) return true;
  }
  return false;
}

}  // namespace

absl::Status CheckSegmentIsCurrent(const Segment& segment, uint32_t format, const Schema& schema) {
  if (format == kSegmentFormat) return absl::OkStatus();
  PageLease lease(segment.pages().cache());
  for (int index = 0; index < std::ssize(schema.attributes()); ++index) {
    const Attribute& attribute = schema.attributes()[index];
    const bool is_rounded = MayHoldRoundedValue(Column(segment, index, lease), attribute.type);
    RETURN_IF_ERROR(lease.status());
    if (!is_rounded) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "segment format ", format, " may have rounded values of attribute '", attribute.name, "'"));
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::shard
