#include "broker/search/response_builder.h"

#include <utility>

#include "broker/search/hit_formatter.h"
#include "broker/search/spelling_suggester.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/base/work_meter.h"
#include "common/schema/origin.h"
#include "common/shard_api/wire_conversion.h"

namespace fieldstone::broker {

void ResponseBuilder::FinishRanking() {
  if (context_.pagination) SetNextPageToken();
  if (context_.score_details != nullptr) CollectEvidence();
}

void ResponseBuilder::SetNextPageToken() {
  response_.clear_next_page_token();
  if (!context_.top_hits.is_full()) return;
  context_.top_hits.RemoveLast();
  std::vector<uint64_t> generations;
  for (const int shard : context_.shard_numbers) {
    const SearchContext::ShardState& state = context_.shards[shard];
    generations.push_back(state.is_active() ? state.result().generation : 0);
  }
  response_.set_next_page_token(context_.pagination->MakeNextToken(
      *context_.plan, *context_.top_hits.entries().back().hit, generations));
}

void ResponseBuilder::CollectEvidence() {
  ScoreDetailCollector& details = *context_.score_details;
  details.Begin(*context_.schema, *context_.plan, context_.SumStatistics(), context_.weights);
  for (const auto& [hit, shard] : context_.top_hits.entries())
    details.AddHit(*hit, context_.shards[shard].result());
  std::vector<ShardStepResult*> results;
  for (const int shard : context_.shard_numbers) {
    if (context_.shards[shard].is_active()) results.push_back(&context_.shards[shard].result());
  }
  details.AddRequestedDocuments(results);
  if (context_.request->has_filter())
    details.HideInvisibleTerms(context_.plan->query, GetShardAggregations());
}

void ResponseBuilder::AddHits(int round_count) {
  for (const auto& [hit, shard] : context_.top_hits.entries()) {
    v1::Hit& proto = *response_.add_hits();
    proto.mutable_id()->assign(hit->id);
    proto.set_score(hit->rank.score);
    proto.set_exact_title(hit->rank.exact_title);
  }
  for (const int shard : context_.shard_numbers) {
    if (!context_.shards[shard].is_active()) {
      response_.add_unreachable(registry_.name(shard));
    } else if (context_.shards[shard].is_lagging) {
      response_.add_lagging(registry_.name(shard));
    }
  }
  response_.set_extra_rounds(round_count - 1);
}

bool ResponseBuilder::NeedsDetails() const {
  return context_.plan->options != nullptr || context_.request->explain() ||
         NeedsDocuments(*context_.request);
}

bool ResponseBuilder::NeedsFormatting() const {
  return NeedsDocuments(*context_.request) && !ReturnsStoredJson(*context_.request);
}

bool ResponseBuilder::AreDetailsExpensive() const {
  if (NeedsFormatting()) return true;
  size_t value_count = 0;
  if (context_.request->explain()) {
    const v1::Evidence& evidence = context_.score_details->evidence;
    value_count = response_.hits_size() * evidence.terms_size() * evidence.fields_size();
  }
  if (context_.plan->options != nullptr) {
    const auto results = GetShardAggregations();
    for (const auto& merger :
         CreateAggregationMergers({*context_.request, *context_.plan->options, *context_.schema}))
      value_count += merger->CountValues(results);
  }
  constexpr size_t kMaxInlineValues = 2000;
  return value_count > kMaxInlineValues;
}

absl::Status ResponseBuilder::AddDetails() {
  const v1::SearchRequest& request = *context_.request;
  const SearchPlan& plan = *context_.plan;
  if (plan.options != nullptr) {
    const auto results = GetShardAggregations();
    WorkMeter meter(context_.deadline);
    for (const auto& merger : CreateAggregationMergers({request, *plan.options, *context_.schema}))
      RETURN_IF_ERROR(merger->Merge(results, meter, response_));
    ASSIGN_OR_RETURN(std::string suggestion, SuggestQuery(request.query(), *plan.options, results));
    response_.set_did_you_mean(std::move(suggestion));
  }
  if (request.explain())
    RETURN_IF_ERROR(context_.score_details->ExplainHits(context_.deadline, response_));
  if (NeedsDocuments(request)) RETURN_IF_ERROR(AttachDocuments());
  if (!NeedsFormatting()) return absl::OkStatus();
  return FormatHitDocuments(request, *context_.schema, plan.query, context_.weights.idf,
                            context_.deadline, response_);
}

absl::Status ResponseBuilder::AttachDocuments() {
  // Each shard's documents are in the order of its hits, so they are popped from the back.
  size_t byte_count = 0;
  for (int i = response_.hits_size() - 1; i >= 0; --i) {
    const int shard = context_.top_hits.entries()[i].shard;
    std::vector<v1::Document>& documents = context_.shards[shard].result().documents;
    byte_count += documents.back().json().size();
    RETURN_IF_ERROR(RedactOrigin(*documents.back().mutable_json()));
    *response_.mutable_hits(i)->mutable_document() = std::move(documents.back());
    documents.pop_back();
  }
  return byte_count > kMaxRequestBytes ? DocumentsTooLargeError() : absl::OkStatus();
}

std::vector<const shard::v1::ShardAggregations*> ResponseBuilder::GetShardAggregations() const {
  std::vector<const shard::v1::ShardAggregations*> results;
  for (const int shard : context_.shard_numbers) {
    if (context_.plan->options != nullptr && context_.shards[shard].is_active())
      results.push_back(&context_.shards[shard].result().aggregations);
  }
  return results;
}

}  // namespace fieldstone::broker
