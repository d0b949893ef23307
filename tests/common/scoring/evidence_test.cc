#include "common/scoring/evidence.h"

#include <array>
#include <string>

#include "absl/strings/str_cat.h"
#include "fieldstone/v1/relevance.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/from_json.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

absl::StatusOr<QueryEvidence> ParseEvidence(const std::string& json) {
  return QueryEvidence::FromProto(FromJson<v1::Evidence>(json));
}

auto WithinHalfAPercentOf(double value) { return testing::DoubleNear(value, 0.005 * value); }

TEST(EvidenceTest, ExplainsTheWorkedValuesForTwoFields) {
  const QueryEvidence evidence =
      ValueOrDie(ParseEvidence(R"({"fields": ["title", "body"], "liveDocuments": 10,
      "fieldLengths": [50, 2000], "fieldDocuments": [10, 10], "terms": [{"idf": 2}], "documents": [
        {"lengths": [5, 200], "tfs": [1, 1]}, {"lengths": [5, 200], "tfs": [0, 4]},
        {"lengths": [5, 400], "tfs": [1, 4]}, {"lengths": [5, 200], "tfs": [1, 0]},
        {"lengths": [5, 200], "tfs": [2, 0]}, {"lengths": [5, 200], "tfs": [0, 100]}]})"));
  Profile profile{.k1 = 1.2,
                  .classic_scale = true,
                  .field_count = 2,
                  .field_weight = {3, 1},
                  .field_b = {0.5, 0.75}};
  constexpr std::array kX = {4.0, 4.0, 5.286, 3.0, 6.0, 100.0};
  constexpr std::array kBm25f = {3.385, 3.385, 3.586, 3.143, 3.667, 4.348};
  for (size_t document = 0; document < kX.size(); ++document) {
    const v1::Explanation explanation = evidence.Explain(profile, document);
    EXPECT_NEAR(explanation.terms(0).weighted_tf(), kX[document], 0.0005);
    EXPECT_NEAR(explanation.score(), kBm25f[document], 0.0005);
  }
  // Under field-sum each field earns what it would alone.
  profile.scorer = Scorer::kFieldSum;
  const v1::Explanation both = evidence.Explain(profile, 0);
  EXPECT_NEAR(both.terms(0).fields(0).contribution(), 6, 1e-12);
  EXPECT_NEAR(both.terms(0).fields(1).contribution(), 2, 1e-12);
}

TEST(EvidenceTest, ExplainsTheWorkedValuesForFourFields) {
  const QueryEvidence evidence = ValueOrDie(ParseEvidence(absl::StrCat(
      R"({"fields": ["title", "summary", "headings", "body"], "liveDocuments": 10,
      "fieldLengths": [38, 549, 291, 21172], "fieldDocuments": [10, 10, 10, 10], "documents": [
        {"lengths": [1, 72, 102, 5445], "tfs": [1, 3, 2, 48]},
        {"lengths": [0, 0, 0, 100], "tfs": [0, 0, 0, 1]}], "terms": [{"idf": )",
      ComputeIdf(152, 9), "}]}")));
  Profile site = ValueOrDie(Profile::GetBuiltIn("site", Schema::Standard()));
  const v1::Explanation explanation = evidence.Explain(site, 0);
  const v1::TermExplanation& term = explanation.terms(0);
  constexpr std::array kAverages = {3.8, 54.9, 29.1, 2117.2};
  constexpr std::array kNorms = {0.63, 1.16, 2.25, 1.79};
  constexpr std::array kWeightedTfs = {19.04, 2.60, 3.55, 26.88};
  for (int f = 0; f < 4; ++f) {
    EXPECT_DOUBLE_EQ(term.fields(f).average_length(), kAverages[f]);
    EXPECT_THAT(term.fields(f).norm(), WithinHalfAPercentOf(kNorms[f]));
    EXPECT_THAT(term.fields(f).weighted_tf(), WithinHalfAPercentOf(kWeightedTfs[f]));
  }
  EXPECT_THAT(term.weighted_tf(), WithinHalfAPercentOf(52.1));
  EXPECT_THAT(term.saturation(), WithinHalfAPercentOf(0.977));
  EXPECT_THAT(explanation.score(), WithinHalfAPercentOf(2.72));
  EXPECT_EQ(evidence.Explain(site, 1).terms(0).fields(0).norm(), 0.5);

  // With b at 1, the B of a page that has only a body is its length over the average.
  site.b = 1;
  const auto norm_under = [&](Scorer scorer) {
    site.scorer = scorer;
    return evidence.Explain(site, 1).terms(0).fields(3).norm();
  };
  EXPECT_THAT(norm_under(Scorer::kBm25) / norm_under(Scorer::kBm25fSimple),
              WithinHalfAPercentOf(1.06));
}

TEST(EvidenceTest, RejectsInconsistentListSizes) {
  const std::string body = R"({"fields": ["body"], "fieldLengths": [1], "fieldDocuments": [1], )";
  EXPECT_OK(ParseEvidence(body + R"("terms": [{}], "documents": [{"lengths": [1], "tfs": [1]}]})"));
  for (const std::string& json : {std::string("{}"), std::string(R"({"fields": ["body"]})"),
                                  body + R"("terms": [{"field": "title"}]})",
                                  body + R"("terms": [{}], "documents": [{"lengths": [1]}]})",
                                  body + R"("terms": [{}], "documents": [{"tfs": [1]}]})"}) {
    EXPECT_THAT(ParseEvidence(json), FailsWith(absl::StatusCode::kInvalidArgument, "expected"))
        << json;
  }
}

}  // namespace
}  // namespace fieldstone
