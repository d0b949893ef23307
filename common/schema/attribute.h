#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

// Attribute values are stored in a sortable encoding: non-empty byte strings that compare in the
// same order as the values. So segments, filters and sorting treat all types alike. Numbers,
// integers and times (as seconds since 1970) are encoded as common/base/sortable_number.h
// describes.
namespace fieldstone {

inline constexpr size_t kMaxKeywordBytes = 1024;

enum class AttributeType : uint8_t { kKeyword, kNumber, kBoolean, kTime, kInteger };

// The half-open range [`first`, `end`) of sortable values.
struct SortableRange {
  std::string first;
  std::string end;
};

// A typed document key for filtering, faceting, sorting and boosting, like a Lucene doc values
// field.
struct Attribute {
  bool operator==(const Attribute&) const = default;

  // Encodes `text`. Returns INVALID_ARGUMENT, with the accepted formats, if it is not a valid value
  // of `type`.
  absl::StatusOr<std::string> ToSortable(std::string_view text) const;
  // Returns the values that compare equal to `text`. For a date without a time, that is its whole
  // day, month or year. Fails as ToSortable() does.
  absl::StatusOr<SortableRange> ToRange(std::string_view text) const;
  // Formats `sortable` as text that ToSortable() accepts.
  std::string ToText(std::string_view sortable) const;

  std::string name;
  AttributeType type;
};

}  // namespace fieldstone
