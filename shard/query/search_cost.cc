#include "shard/query/search_cost.h"

#include <algorithm>
#include <cstdint>

#include "common/scoring/similarity.h"
#include "fieldstone/shard/v1/plan.pb.h"
#include "shard/query/aggregator.h"
#include "shard/segment/segment.h"

namespace fieldstone::shard {
namespace {

// Returns an upper bound on the term's occurrences, from the bit widths of its tfs and the size of
// its positions page. It reads no page.
uint64_t EstimatePositionCount(const Segment& segment, const TermRecord& record) {
  if (record.list.empty()) return 0;
  uint64_t max_tf = 0;
  for (const char width : record.layout.widths().substr(0, segment.columns().field_count))
    max_tf += (uint64_t{1} << width) - 1;
  const uint32_t page_bytes =
      segment.pages().GetKnownSize(segment.layout().positions(record.term_page));
  return std::min<uint64_t>(max_tf * record.list.size(),
                            page_bytes == 0 ? UINT32_MAX : page_bytes - record.positions_offset);
}

uint64_t EstimatePhraseCost(const CompiledQuery& query, const Segment& segment,
                            std::span<const SegmentTerm> terms) {
  uint64_t position_count = 0;
  for (const std::vector<CompiledQuery::Phrase>* phrases : {&query.required, &query.excluded}) {
    for (const CompiledQuery::Phrase& phrase : *phrases) {
      if (phrase.terms.size() < 2) continue;
      for (const int term : phrase.terms)
        position_count += EstimatePositionCount(segment, terms[term].record);
    }
  }
  return 3 * position_count;
}

uint64_t EstimateFilterCost(const v1::Condition& condition, const Segment& segment) {
  uint64_t cost = uint64_t{500} * condition.ranges_size();
  if (condition.kind() == v1::Condition::KIND_IN_RANGES)
    cost += 2 * (segment.doc_count() + EstimateRepeatedValueCount(segment, condition.attribute()));
  for (const v1::Condition& part : condition.parts()) cost += EstimateFilterCost(part, segment);
  return cost;
}

// Returns the part of the cost that does not depend on the number of matches.
uint64_t EstimateOptionsCost(const v1::SearchOptions& options, const Statistics& statistics,
                             const Segment& segment) {
  uint64_t cost = EstimateFilterCost(options.filter(), segment);
  if (options.has_boost() || options.match_all()) cost += uint64_t{8} * segment.doc_count();
  if (options.has_boost())
    cost += 8 * EstimateRepeatedValueCount(segment, options.boost().attribute());
  for (const v1::SortField& sort_field : options.sort())
    cost += EstimateRepeatedValueCount(segment, sort_field.attribute());
  for (const v1::SpellcheckToken& token : options.spellcheck_tokens()) {
    // Spellchecking may read stored documents. Under a filter, any token may need it.
    if (statistics.df[token.term()] == 0 || options.has_filter()) cost += 1'000'000;
  }
  return cost;
}

}  // namespace

uint64_t EstimateRepeatedValueCount(const Segment& segment, uint32_t attribute) {
  const ColumnLayout& column = segment.layout().columns[attribute];
  uint64_t count = 0;
  for (uint32_t page = column.first_ordinals; column.repeated && page < column.first_values;
       ++page) {
    const uint64_t documents = column.CountDocumentsInPage(page - column.first_ordinals);
    const uint64_t page_bytes = segment.pages().GetKnownSize(page);
    count += page_bytes == 0 ? documents * column.values
                             : (page_bytes - documents * sizeof(uint32_t)) / column.width;
  }
  return count;
}

std::chrono::nanoseconds EstimateCost(const Snapshot& snapshot, const SearchPlan& plan,
                                      const Statistics& statistics,
                                      std::span<const SegmentTerm> terms) {
  const CompiledQuery& query = plan.query;
  const auto in_one_field = [](const CompiledQuery::Clause& clause) {
    return clause.field != kAnyField;
  };
  const auto lacks_impacts = [&](const LiveSegment& live) {
    return !HaveSameImpacts(plan.profile, live.segment->impact_profile());
  };
  const bool has_phrases = query.HasPhrases();
  const bool may_read_every_posting = has_phrases ||
                                      std::ranges::any_of(query.scored, in_one_field) ||
                                      std::ranges::any_of(snapshot.segments(), lacks_impacts);
  uint64_t posting_count = 0;
  for (const uint64_t df : statistics.df) posting_count += df;
  uint64_t cost = (may_read_every_posting ? posting_count * 16 : posting_count / 8) +
                  snapshot.segments().size() * query.terms.size() * 1000 + uint64_t{150} * plan.k;
  for (size_t i = 0; has_phrases && i < snapshot.segments().size(); ++i) {
    cost += EstimatePhraseCost(query, *snapshot.segments()[i].segment,
                               terms.subspan(i * query.terms.size()));
  }
  if (const v1::SearchOptions* const options = plan.options.get()) {
    const uint64_t max_match_count =
        options->match_all() ? statistics.totals.documents : posting_count;
    cost += 2 * max_match_count * (2 * options->sort_size() + (options->has_after() ? 8 : 0));
    for (const auto& aggregator : CreateAggregators(*options, snapshot.schema()))
      cost += aggregator->EstimateCost(snapshot, max_match_count);
    for (const LiveSegment& live : snapshot.segments())
      cost += EstimateOptionsCost(*options, statistics, *live.segment);
  }
  return std::chrono::nanoseconds(cost);
}

}  // namespace fieldstone::shard
