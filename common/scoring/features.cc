#include "common/scoring/features.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/base/status_macros.h"
#include "common/base/work_meter.h"
#include "common/scoring/evidence.h"
#include "common/scoring/similarity.h"

namespace fieldstone {
namespace {

using v1::DocumentEvidence;

// Adds features to a table, a column at a time.
class FeatureTableBuilder {
 public:
  FeatureTableBuilder(const v1::Evidence& evidence, v1::ExtractFeaturesResponse& table)
      : evidence_(evidence), table_(table), ranks_(evidence.documents_size()) {
    for (const DocumentEvidence& document : evidence.documents())
      table.add_rows()->set_id(document.id());
  }

  void Add(std::string name, absl::FunctionRef<double(const DocumentEvidence&)> get_value) {
    table_.add_names(std::move(name));
    for (int row = 0; row < table_.rows_size(); ++row)
      table_.mutable_rows(row)->add_values(get_value(evidence_.documents(row)));
  }

  void AddScores(std::string name, const QueryEvidence& packed, const Profile& profile) {
    packed.Score(profile, ranks_);
    auto rank = ranks_.begin();
    Add(std::move(name), [&rank](const DocumentEvidence& /*document*/) { return rank++->score; });
  }

 private:
  const v1::Evidence& evidence_;
  v1::ExtractFeaturesResponse& table_;
  std::vector<Rank> ranks_;
};

// Returns the fraction of the query's total idf that `document` matches in `field`, which may be
// kAnyField.
double ComputeCoverage(const v1::Evidence& evidence, const DocumentEvidence& document, int field) {
  double matched_idf = 0;
  double total_idf = 0;
  const uint32_t* tf = document.tfs().data();
  for (const v1::TermEvidence& term : evidence.terms()) {
    bool occurs = false;
    for (int f = 0; f < evidence.fields_size(); ++f, ++tf) {
      occurs = occurs || (*tf > 0 && (field == kAnyField || field == f) &&
                          (term.field().empty() || term.field() == evidence.fields(f)));
    }
    total_idf += term.idf();
    if (occurs) matched_idf += term.idf();
  }
  return total_idf > 0 ? matched_idf / total_idf : 0;
}

}  // namespace

absl::Status ComputeFeatures(v1::Evidence evidence, const Profile& profile, Deadline deadline,
                             v1::ExtractFeaturesResponse& table) {
  FeatureTableBuilder columns(evidence, table);
  ASSIGN_OR_RETURN(QueryEvidence packed, QueryEvidence::FromProto(evidence));
  columns.AddScores("score", packed, profile);
  columns.Add("boost", [](const DocumentEvidence& document) { return document.boost(); });

  RETURN_IF_ERROR(CheckDeadline(deadline));

  // The remaining scores exclude the boost.
  for (DocumentEvidence& document : *evidence.mutable_documents()) document.clear_boost();
  ASSIGN_OR_RETURN(packed, QueryEvidence::FromProto(evidence));
  Profile base_profile = profile;
  base_profile.title_bonus = 0;
  for (const char* const scorer : {"bm25f", "bm25f-simple", "field-sum", "bm25"}) {
    RETURN_IF_ERROR(CheckDeadline(deadline));
    ASSIGN_OR_RETURN(base_profile.scorer, ParseScorer(scorer));
    columns.AddScores(scorer, packed, base_profile);
  }
  columns.Add("title_match", [&](const DocumentEvidence& document) {
    return document.title_terms() == 0
               ? 0
               : ComputeTitleBonus<double>(1, evidence.title_terms(), document.title_terms());
  });
  columns.Add("exact_title",
              [](const DocumentEvidence& document) { return document.exact_title() ? 1 : 0; });
  columns.Add("query_terms",
              [&](const DocumentEvidence& /*document*/) { return evidence.terms_size(); });
  columns.Add("coverage", [&](const DocumentEvidence& document) {
    return ComputeCoverage(evidence, document, kAnyField);
  });

  base_profile.scorer = Scorer::kBm25f;
  for (int field = 0; field < evidence.fields_size(); ++field) {
    RETURN_IF_ERROR(CheckDeadline(deadline));
    const std::string& name = evidence.fields(field);
    base_profile.field_weight = {};
    base_profile.field_weight[field] = 1;
    columns.AddScores(name + ".bm25", packed, base_profile);
    columns.Add(name + ".coverage", [&](const DocumentEvidence& document) {
      return ComputeCoverage(evidence, document, field);
    });
    columns.Add(name + ".length",
                [field](const DocumentEvidence& document) { return document.lengths(field); });
  }
  return absl::OkStatus();
}

}  // namespace fieldstone
