#include "common/query/search_options.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/excerpt.h"
#include "common/base/sortable_number.h"
#include "common/base/status_macros.h"
#include "common/base/work_meter.h"
#include "common/query/aggregations.h"
#include "common/query/filter_parser.h"

namespace fieldstone {
namespace {

using shard::v1::Condition;

constexpr int kMaxComparisons = 1024;
constexpr int kMaxFilterValues = 65'536;
constexpr size_t kMaxFilterBytes = 2 << 20;
constexpr int kMaxSortKeys = 4;

template <typename... Pieces>
absl::Status MakeInvalidOptionError(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// Converts one filter to a Condition, and enforces the limits on its size.
class FilterResolver {
 public:
  FilterResolver(const Schema& schema, Deadline deadline) : schema_(schema), meter_(deadline) {}

  absl::Status Resolve(const v1::Filter& filter, int depth, Condition& condition) {
    if (depth > kMaxFilterDepth)
      return MakeInvalidOptionError("the filter nests more than ", kMaxFilterDepth, " deep");
    if (++node_count_ > 3 * kMaxComparisons) return MakeTooLargeError();
    switch (filter.kind_case()) {
      case v1::Filter::kText: {
        if (!meter_.Charge(filter.text().size())) return meter_.status();
        ASSIGN_OR_RETURN(const v1::Filter parsed, ParseFilter(filter.text()));
        return Resolve(parsed, depth, condition);
      }
      case v1::Filter::kComparison:
        return ResolveComparison(filter.comparison(), condition);
      case v1::Filter::kAllOf:
        return ResolveBoolean(Condition::KIND_ALL_OF, filter.all_of(), depth, condition);
      case v1::Filter::kAnyOf:
        return ResolveBoolean(Condition::KIND_ANY_OF, filter.any_of(), depth, condition);
      case v1::Filter::kNoneOf:
        return ResolveBoolean(Condition::KIND_NONE_OF, filter.none_of(), depth, condition);
      default:
        return MakeInvalidOptionError("a filter is empty: set one of its kinds");
    }
  }

 private:
  static absl::Status MakeTooLargeError() {
    return MakeInvalidOptionError("a filter has at most ", kMaxComparisons, " comparisons and ",
                                  kMaxFilterValues, " values, of ", kMaxFilterBytes >> 20,
                                  " MiB in all");
  }

  absl::Status ResolveBoolean(Condition::Kind kind, const v1::Filters& parts, int depth,
                              Condition& condition) {
    condition.set_kind(kind);
    for (const v1::Filter& part : parts.filters())
      RETURN_IF_ERROR(Resolve(part, depth + 1, *condition.add_parts()));
    return absl::OkStatus();
  }

  absl::Status ResolveComparison(const v1::Comparison& comparison, Condition& condition) {
    value_count_ += comparison.values_size();
    if (++comparison_count_ > kMaxComparisons || value_count_ > kMaxFilterValues)
      return MakeTooLargeError();
    ASSIGN_OR_RETURN(const int attribute_index, ResolveAttribute(schema_, comparison.attribute()));
    condition.set_kind(Condition::KIND_IN_RANGES);
    condition.set_attribute(attribute_index);
    const v1::Operator op =
        comparison.op() == v1::OPERATOR_UNSPECIFIED ? v1::OPERATOR_EQUAL : comparison.op();
    if (!v1::Operator_IsValid(op))
      return MakeInvalidOptionError("a comparison has the unknown operator ", op);
    const int expected_count = op == v1::OPERATOR_EXISTS ? 0 : 1;
    if (op != v1::OPERATOR_EQUAL && comparison.values_size() != expected_count) {
      return MakeInvalidOptionError(v1::Operator_Name(op), " takes ",
                                    expected_count == 0 ? "no value" : "one value", ", got ",
                                    comparison.values_size());
    }
    if (op == v1::OPERATOR_EXISTS) condition.add_ranges();
    for (const std::string& text : comparison.values()) {
      byte_count_ += text.size();
      if (byte_count_ > kMaxFilterBytes) return MakeTooLargeError();
      constexpr uint64_t kUnitsPerValue = 256;
      if (!meter_.Charge(kUnitsPerValue)) return meter_.status();
      ASSIGN_OR_RETURN(const SortableRange equal,
                       schema_.attributes()[attribute_index].ToRange(text));
      shard::v1::ValueRange& range = *condition.add_ranges();
      if (op == v1::OPERATOR_EQUAL || op == v1::OPERATOR_GREATER_OR_EQUAL)
        range.set_first(equal.first);
      if (op == v1::OPERATOR_EQUAL || op == v1::OPERATOR_LESS_OR_EQUAL) range.set_end(equal.end);
      if (op == v1::OPERATOR_GREATER) range.set_first(equal.end);
      if (op == v1::OPERATOR_LESS) range.set_end(equal.first);
    }
    return absl::OkStatus();
  }

  const Schema& schema_;
  WorkMeter meter_;
  int node_count_ = 0;
  int comparison_count_ = 0;
  int value_count_ = 0;
  size_t byte_count_ = 0;
};

absl::Status ResolveBoost(const v1::Boost& boost, const Schema& schema, double now,
                          shard::v1::BoostFunction& function) {
  ASSIGN_OR_RETURN(const int attribute_index, ResolveAttribute(schema, boost.attribute()));
  const Attribute& attribute = schema.attributes()[attribute_index];
  const bool is_time = attribute.type == AttributeType::kTime;
  if (!is_time && attribute.type != AttributeType::kNumber &&
      attribute.type != AttributeType::kInteger) {
    return MakeInvalidOptionError("a boost needs a number or a time, and '", attribute.name,
                                  "' is neither");
  }
  function.set_attribute(attribute_index);
  function.set_weight(boost.has_weight() ? boost.weight() : 1);
  function.set_half(boost.half());
  for (const auto& [name, value] :
       {std::pair("weight", function.weight()), std::pair("half", function.half())}) {
    if (value >= 1e-30 && value <= 1e30) continue;
    return MakeInvalidOptionError("the boost's ", name, " is ", value,
                                  ": give a number from 1e-30 to 1e30");
  }
  if (!is_time)
    return boost.origin().empty() ? absl::OkStatus()
                                  : MakeInvalidOptionError("only a time's boost has an origin");
  if (boost.origin().empty()) {
    // Shards cache score bounds per origin, so the origin advances in steps that are too small to
    // affect the ranking.
    const double step = function.half() / 64;
    function.set_origin(std::round(now / step) * step);
  } else {
    ASSIGN_OR_RETURN(const std::string origin, attribute.ToSortable(boost.origin()));
    function.set_origin(DecodeDouble(origin));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int> ResolveAttribute(const Schema& schema, const std::string& name) {
  if (const std::optional<int> attribute_index = schema.FindAttribute(name))
    return *attribute_index;
  const auto append_name = [](std::string* out, const Attribute& known) { *out += known.name; };
  return MakeInvalidOptionError(
      QuoteExcerpt(name), " is not an attribute of the collection",
      schema.attributes().empty() ? "" : ", which has ",
      absl::StrJoin(schema.attributes(), ", ", append_name),
      ": `fieldstone reindex --attribute KEY:TYPE` makes one of a key of the documents");
}

absl::StatusOr<Condition> ResolveFilter(const v1::Filter& filter, const Schema& schema) {
  Condition condition;
  RETURN_IF_ERROR(FilterResolver(schema, kNoDeadline).Resolve(filter, 0, condition));
  return condition;
}

absl::Status ResolveSearchOptions(const v1::SearchRequest& request, const Schema& schema,
                                  double now, Deadline deadline,
                                  shard::v1::SearchOptions& options) {
  if (request.has_filter()) {
    RETURN_IF_ERROR(
        FilterResolver(schema, deadline).Resolve(request.filter(), 0, *options.mutable_filter()));
  }
  if (request.sort_size() > kMaxSortKeys)
    return MakeInvalidOptionError("a search sorts by at most ", kMaxSortKeys, " attributes, got ",
                                  request.sort_size());
  for (const v1::SortKey& key : request.sort()) {
    ASSIGN_OR_RETURN(const int attribute_index, ResolveAttribute(schema, key.attribute()));
    shard::v1::SortField& sort_field = *options.add_sort();
    sort_field.set_attribute(attribute_index);
    sort_field.set_descending(key.descending());
  }
  if (request.has_boost())
    RETURN_IF_ERROR(ResolveBoost(request.boost(), schema, now, *options.mutable_boost()));
  absl::Status status;
  ForEachAggregation([&](auto kind) {
    if (status.ok()) status = kind.Resolve(request, schema, options);
  });
  return status;
}

absl::Status ValidateAttributeIndex(const char* owner, uint32_t attribute, const Schema& schema) {
  if (attribute < schema.attributes().size()) return absl::OkStatus();
  return MakeInvalidOptionError("the search plan does not fit the schema: ", owner,
                                " has attribute index ", attribute, ", expected less than ",
                                schema.attributes().size());
}

absl::Status ValidateCondition(const Condition& condition, const Schema& schema) {
  for (const Condition& part : condition.parts()) RETURN_IF_ERROR(ValidateCondition(part, schema));
  if (condition.kind() != Condition::KIND_IN_RANGES) return absl::OkStatus();
  return ValidateAttributeIndex("the filter", condition.attribute(), schema);
}

absl::Status ValidateSearchOptions(const shard::v1::SearchOptions& options, const Schema& schema,
                                   size_t term_count) {
  RETURN_IF_ERROR(ValidateCondition(options.filter(), schema));
  for (const shard::v1::SortField& sort_field : options.sort())
    RETURN_IF_ERROR(ValidateAttributeIndex("a sort field", sort_field.attribute(), schema));
  if (options.has_boost())
    RETURN_IF_ERROR(ValidateAttributeIndex("the boost", options.boost().attribute(), schema));
  if (options.has_after() && options.after().sort_values_size() != options.sort_size()) {
    return MakeInvalidOptionError("the search plan's cursor has ",
                                  options.after().sort_values_size(), " sort values, expected ",
                                  options.sort_size());
  }
  for (const shard::v1::SpellcheckToken& token : options.spellcheck_tokens()) {
    if (token.term() < term_count) continue;
    return MakeInvalidOptionError("a spellcheck token of the search plan has term index ",
                                  token.term(), ", expected less than ", term_count);
  }
  absl::Status status;
  ForEachAggregation([&](auto kind) { status.Update(kind.Validate(options, schema)); });
  return status;
}

double ComputeBoostFraction(const shard::v1::BoostFunction& boost, double value) {
  if (boost.has_origin()) return boost.half() / (boost.half() + std::abs(value - boost.origin()));
  return value > 0 ? value / (value + boost.half()) : 0;
}

}  // namespace fieldstone
