#include "broker/search/score_detail_collector.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "broker/search/spelling_suggester.h"
#include "common/base/status_macros.h"
#include "common/base/work_meter.h"
#include "common/query/term_label.h"
#include "common/scoring/evidence.h"

namespace fieldstone::broker {

absl::Status ScoreDetailCollector::CheckSize(const SearchPlan& plan, bool is_explained) const {
  // Either limit corresponds to about 64 MiB of memory.
  const size_t max_count = is_explained ? 500'000 : 16'000'000;
  const size_t document_count = plan.k + ids.size();
  const size_t term_count = plan.query.scored.size();
  if (document_count * term_count * plan.profile.field_count <= max_count) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(document_count, " documents by ", term_count, " terms by ",
                   plan.profile.field_count, " fields are more than ", max_count,
                   is_explained ? " counts to explain" : " counts to gather",
                   ": ask for fewer documents, or shorten the query"));
}

void ScoreDetailCollector::Begin(const Schema& schema, const SearchPlan& plan,
                                 const Statistics& collection, const QueryWeights& weights) {
  profile = plan.profile;
  profile_proto = profile.ToProto(schema);
  evidence.Clear();
  evidence.set_live_documents(collection.totals.documents);
  for (int field = 0; field < schema.field_count(); ++field) {
    evidence.add_fields(schema.fields()[field]);
    evidence.add_field_lengths(collection.totals.field_length[field]);
    evidence.add_field_documents(collection.totals.field_documents[field]);
  }
  const PerTerm<uint64_t> dfs = ComputeScoringDfs(collection, plan.query.unions);
  for (const auto& [term, field] : plan.query.scored) {
    v1::TermEvidence& added = *evidence.add_terms();
    added.set_term(FormatTerm(plan.query, term));
    if (field != kAnyField) added.set_field(schema.fields()[field]);
    added.set_df(dfs[term]);
    added.set_idf(weights.idf[term]);
  }
  evidence.set_title_terms(plan.query.title_terms.size());
}

void ScoreDetailCollector::AddHit(const Hit& hit, ShardStepResult& step_result) {
  *evidence.add_documents() = std::move(step_result.evidence[&hit - step_result.hits.data()]);
}

void ScoreDetailCollector::AddRequestedDocuments(std::span<ShardStepResult* const> step_results) {
  if (ids.empty()) return;
  absl::flat_hash_map<std::string, v1::DocumentEvidence*> evidence_by_id;
  for (ShardStepResult* const step_result : step_results) {
    for (v1::DocumentEvidence& requested :
         std::span(step_result->evidence).subspan(step_result->hits.size()))
      evidence_by_id.emplace(requested.id(), &requested);
  }
  for (const v1::DocumentEvidence& hit : evidence.documents()) evidence_by_id.erase(hit.id());
  for (const std::string& id : ids) {
    if (const auto requested = evidence_by_id.extract(id))
      *evidence.add_documents() = std::move(*requested.mapped());
  }
}

void ScoreDetailCollector::HideInvisibleTerms(const CompiledQuery& query,
                                              ShardAggregationsSpan aggregations) {
  const int field_count = evidence.fields_size();
  for (int index = 0; index < evidence.terms_size(); ++index) {
    const auto has_term = [&](const v1::DocumentEvidence& document) {
      const int end = std::min((index + 1) * field_count, document.tfs_size());
      for (int i = index * field_count; i < end; ++i) {
        if (document.tfs(i) > 0) return true;
      }
      return false;
    };
    if (IsTermVisible(aggregations, query.scored[index].term) ||
        std::ranges::any_of(evidence.documents(), has_term)) {
      continue;
    }
    evidence.mutable_terms(index)->set_df(0);
    evidence.mutable_terms(index)->set_idf(ComputeIdf(evidence.live_documents(), 0));
  }
}

absl::Status ScoreDetailCollector::ExplainHits(Deadline deadline,
                                               v1::SearchResponse& response) const {
  ASSIGN_OR_RETURN(const QueryEvidence packed, QueryEvidence::FromProto(evidence));
  for (int hit = 0; hit < response.hits_size(); ++hit) {
    RETURN_IF_ERROR(CheckDeadline(deadline));
    v1::Explanation& explanation = *response.mutable_hits(hit)->mutable_explanation();
    explanation = packed.Explain(profile, hit);
    *explanation.mutable_profile() = profile_proto;
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::broker
