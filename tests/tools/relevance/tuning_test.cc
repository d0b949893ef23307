#include "tools/relevance/tuning.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"
#include "tools/relevance/candidate_pool.h"

namespace fieldstone::relevance {
namespace {

constexpr int kDocuments = 600;

class TuningTest : public testing::Test {
 protected:
  TuningTest() {
    broker::Corpus corpus;
    for (int d = 0; d < kDocuments; ++d) {
      const std::string title = MakeRandomWords(1 + NextInt(4));
      const std::string summary = MakeRandomWords(1 + NextInt(30));
      corpus[absl::StrCat(d)] =
          absl::StrFormat(R"({"id": "%d", "title": "%s", "summary": "%s", "body": "%s"})", d, title,
                          summary, MakeRandomWords(5 + NextInt(80)));
    }
    broker::Upsert(cluster_.broker(), corpus);
  }

  int NextInt(int limit) { return static_cast<int>(random_() % limit); }

  std::string MakeRandomWords(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) absl::StrAppend(&text, " w", NextInt(60));
    return text;
  }

  Searcher MakeSearcher(const Profile& profile, int hits) {
    Searcher searcher{.client = &cluster_.broker(), .timeout = std::chrono::minutes(1)};
    *searcher.request.mutable_profile() = profile.ToProto(schema_);
    searcher.request.set_page_size(hits);
    return searcher;
  }

  // Each query's relevant documents are its best three under `hidden_profile`.
  std::vector<JudgedQuery> MakeJudgedQueries(const Profile& hidden_profile, int count) {
    std::vector<JudgedQuery> queries(count);
    for (JudgedQuery& query : queries) {
      query.text = MakeRandomWords(1 + NextInt(3));
      const v1::SearchResponse response = ValueOrDie(MakeSearcher(hidden_profile, 3).Search(query));
      for (int grade = 3; const v1::Hit& hit : response.hits()) query.grades[hit.id()] = grade--;
    }
    return queries;
  }

  // A profile far from the start and from the probes.
  Profile MakeSummaryHeavyProfile() const {
    Profile hidden_profile = start_;
    hidden_profile.k1 = 20;
    hidden_profile.title_bonus = 0;
    hidden_profile.field_weight = {0.2, 6, 1, 1};
    hidden_profile.field_b = {0, 1, 0, 0};
    return hidden_profile;
  }

  TuningResult TuneOn(std::span<const JudgedQuery> queries, const TuningPlan& plan,
                      const Measure& measure = {}) {
    return ValueOrDie(Tune({.searcher = MakeSearcher(start_, 1),
                            .schema = schema_,
                            .start = start_,
                            .measure = measure,
                            .queries = queries,
                            .plan = plan},
                           [](double done, std::string_view /*stage*/) { EXPECT_LE(done, 1); }));
  }

  QueryValues MeasureBySearch(const Profile& profile, const Measure& measure,
                              std::span<const JudgedQuery> queries) {
    return ComputeMeasureValues(
        measure, ValueOrDie(SearchAll(MakeSearcher(profile, kDocuments), queries)), queries);
  }

  const Schema schema_ = Schema::Standard();
  const Profile start_ = Profile::Default(schema_);
  std::minstd_rand random_{kDocuments};
  broker::TestCluster cluster_{2, broker::Transport::kInProcess};
};

TEST_F(TuningTest, ACompletePoolMatchesRealSearches) {
  std::vector<JudgedQuery> queries = MakeJudgedQueries(MakeSummaryHeavyProfile(), 8);
  for (JudgedQuery& query : queries) {
    for (int i = 0; i < 40; ++i) {
      query.grades[absl::StrCat(NextInt(kDocuments + 50))] = NextInt(5) - 1;
    }
  }
  Profile with_ties = start_;
  with_ties.field_b = {};
  with_ties.exact_title_first = true;
  const Searcher all = MakeSearcher(start_, kDocuments);
  for (const char* name : {"ndcg10", "map", "mrr", "p5", "recall100"}) {
    const Measure measure = ValueOrDie(Measure::Parse(name));
    for (const Profile& profile : {MakeSummaryHeavyProfile(), with_ties}) {
      QueryValues pooled;
      for (const JudgedQuery& query : queries) {
        pooled.push_back(
            ValueOrDie(CandidatePool::Gather({&all, 1}, query)).ComputeMeasure(profile, measure));
      }
      EXPECT_EQ(pooled, MeasureBySearch(profile, measure, queries)) << name;
      EXPECT_GT(ComputeMean(pooled), 0) << name;
    }
  }
}

TEST_F(TuningTest, JudgmentsAddNoCandidates) {
  JudgedQuery query{.text = "w1 w2"};
  query.grades[ValueOrDie(MakeSearcher(start_, 50).Search(query)).hits(49).id()] = 1;
  const Searcher best = MakeSearcher(start_, 3);
  EXPECT_EQ(ValueOrDie(CandidatePool::Gather({&best, 1}, query)).ComputeMeasure(start_, {}), 0);
}

TEST_F(TuningTest, LearnsAHiddenProfileAndReportsWhatSearchesGive) {
  const std::vector<JudgedQuery> queries = MakeJudgedQueries(MakeSummaryHeavyProfile(), 100);
  const TuningPlan plan = ValueOrDie(PlanCrossValidation(queries, 2, 1));
  const TuningResult tuning = TuneOn(queries, plan);
  EXPECT_LT(ComputeMean(tuning.held_out.start), 0.3);
  EXPECT_GT(ComputeMean(tuning.held_out.tuned), 0.9);
  EXPECT_EQ(tuning.development.tuned, MeasureBySearch(tuning.profile, {}, queries));

  const TuningResult again = TuneOn(queries, plan);
  EXPECT_EQ(again.profile, tuning.profile);
  EXPECT_EQ(again.held_out.tuned, tuning.held_out.tuned);
}

TEST_F(TuningTest, ExtendsPoolsThatMissRealHits) {
  Profile hidden_profile = MakeSummaryHeavyProfile();
  hidden_profile.field_weight = {0.05, 0.05, 1, 1};
  hidden_profile.field_b = {1, 1, 1, 1};
  const std::vector<JudgedQuery> queries = MakeJudgedQueries(hidden_profile, 100);
  const TuningResult tuning = TuneOn(queries, ValueOrDie(PlanHoldout(queries, 0.3, 1)));
  EXPECT_GT(tuning.refit_count, 0);
  EXPECT_GT(ComputeMean(tuning.held_out.tuned), 0.9);
}

TEST_F(TuningTest, KeepsTheStartRatherThanFitNoise) {
  std::vector<JudgedQuery> queries(40);
  for (JudgedQuery& query : queries) {
    query.text = MakeRandomWords(2);
    const v1::SearchResponse response = ValueOrDie(MakeSearcher(start_, 15).Search(query));
    for (int i = 0; i < 4; ++i) query.grades[response.hits(NextInt(15)).id()] = 1;
  }
  EXPECT_EQ(TuneOn(queries, ValueOrDie(PlanHoldout(queries, 0.2, 1))).profile, start_);
}

TEST_F(TuningTest, TestJudgmentsChangeNeitherAFitNorTheChoice) {
  std::vector<JudgedQuery> queries = MakeJudgedQueries(MakeSummaryHeavyProfile(), 60);
  const TuningPlan folds = ValueOrDie(PlanCrossValidation(queries, 2, 1));
  const Split& last = folds.splits.back();
  const TuningPlan alone = {.splits = {last}, .final_development = last.development};
  const TuningResult original = TuneOn(queries, alone);
  ASSERT_NE(original.profile, start_);

  // A fold is tested under the profile of the other folds, whatever was fitted before it.
  const QueryValues all_folds = TuneOn(queries, folds).held_out.tuned;
  EXPECT_EQ(QueryValues(all_folds.end() - std::ssize(last.test), all_folds.end()),
            original.held_out.tuned);

  for (const size_t q : last.test) {
    queries[q].grades = {{ValueOrDie(MakeSearcher(start_, 1).Search(queries[q])).hits(0).id(), 1}};
  }
  const TuningResult contradicted = TuneOn(queries, alone);
  EXPECT_EQ(contradicted.profile, original.profile);
  EXPECT_LT(ComputeMean(contradicted.held_out.tuned), ComputeMean(contradicted.held_out.start));
}

}  // namespace
}  // namespace fieldstone::relevance
