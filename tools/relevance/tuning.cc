#include "tools/relevance/tuning.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "common/base/status_macros.h"
#include "tools/relevance/candidate_pool.h"
#include "tools/relevance/coordinate_ascent.h"
#include "tools/relevance/parallel.h"

namespace fieldstone::relevance {
namespace {

// The number of hits that each probe adds to a pool beyond the measure's cutoff.
constexpr int kExtraProbeHits = 10;
// The mean error of the pooled values above which the pools are extended, and the limit on such
// refits.
constexpr double kPoolTolerance = 0.001;
constexpr int kMaxRefits = 3;

using Pools = std::vector<std::shared_ptr<const CandidatePool>>;

template <typename Item>
std::vector<Item> SelectByIndex(std::span<const Item> items, const QueryIndexes& subset) {
  std::vector<Item> selected;
  selected.reserve(subset.size());
  for (const size_t index : subset) selected.push_back(items[index]);
  return selected;
}

QueryValues MeasureOnPools(const Pools& pools, const Profile& profile, const Measure& measure) {
  QueryValues values;
  values.reserve(pools.size());
  for (const auto& pool : pools) values.push_back(pool->ComputeMeasure(profile, measure));
  return values;
}

// Returns the mean gain minus its standard error. This regularizes a fit towards the start's
// ranking when there are few queries.
double ComputeGainLowerBound(const QueryValues& start, const QueryValues& values) {
  const QueryValues gains = ComputeDifferences(start, values);
  const double mean = ComputeMean(gains);
  double sum_of_squares = 0;
  for (const double gain : gains) sum_of_squares += (gain - mean) * (gain - mean);
  return mean - (std::sqrt(sum_of_squares) / static_cast<double>(gains.size()));
}

class Tuner {
 public:
  Tuner(const TuningTask& task, ProgressCallback on_progress)
      : task_(task),
        on_progress_(on_progress),
        fit_measure_{.kind = task.measure.kind,
                     .cutoff = std::min(task.measure.cutoff, kMaxFitDepth)} {}

  absl::StatusOr<TuningResult> Run() {
    RETURN_IF_ERROR(GatherPools());
    TuningResult tuning;
    const QueryIndexes& final_development = task_.plan.final_development;
    ASSIGN_OR_RETURN(tuning.profile, ChooseProfile(final_development));
    RETURN_IF_ERROR(AppendValues(tuning.development, tuning.profile, final_development));
    for (const auto& [development, test] : task_.plan.splits) {
      ASSIGN_OR_RETURN(const Profile profile, development == final_development
                                                  ? tuning.profile
                                                  : ChooseProfile(development));
      RETURN_IF_ERROR(AppendValues(tuning.held_out, profile, test));
    }
    tuning.refit_count = refit_count_;
    return tuning;
  }

 private:
  Searcher MakeSearcher(const Profile& profile, int hit_count) const {
    Searcher searcher = task_.searcher;
    searcher.request.clear_scorer();
    searcher.request.clear_overrides();
    *searcher.request.mutable_profile() = profile.ToProto(task_.schema);
    searcher.request.set_page_size(hit_count);
    return searcher;
  }

  Searcher MakeProbe(const Profile& profile) const {
    return MakeSearcher(profile, fit_measure_.cutoff + kExtraProbeHits);
  }

  absl::StatusOr<QueryValues> MeasureBySearch(const Profile& profile, const Measure& measure,
                                              std::span<const JudgedQuery> queries) const {
    const int hit_count = measure.cutoff == Measure::kNoCutoff ? kDefaultDepth : measure.cutoff;
    ASSIGN_OR_RETURN(const auto relevant_hits,
                     SearchAll(MakeSearcher(profile, hit_count), queries));
    return ComputeMeasureValues(measure, relevant_hits, queries);
  }

  // Gathering counts as one step, and so does each fit.
  void ReportProgress(double step_fraction, std::string_view stage) const {
    const size_t splits = task_.plan.splits.size();
    const size_t steps = 2 + (splits > 1 ? splits : 0);
    on_progress_((steps_done_ + step_fraction) / static_cast<double>(steps), stage);
  }

  static absl::Status ExtendPool(std::span<const Searcher> searchers, const JudgedQuery& query,
                                 std::shared_ptr<const CandidatePool>& pool) {
    ASSIGN_OR_RETURN(CandidatePool extended, CandidatePool::Gather(searchers, query, pool.get()));
    pool = std::make_shared<const CandidatePool>(std::move(extended));
    return absl::OkStatus();
  }

  absl::Status GatherPools() {
    const std::span<const JudgedQuery> queries = task_.queries;
    std::vector<Searcher> probes = {MakeProbe(task_.start)};
    pools_.resize(queries.size());
    // Any query returns the total field lengths, which the other probes depend on.
    RETURN_IF_ERROR(ForEachQuery(
        queries.first(1), [&](size_t q) { return ExtendPool(probes, queries[q], pools_[q]); }));
    totals_ = pools_.front()->totals();
    for (const Profile& profile : MakeProbeProfiles(task_.start, totals_)) {
      probes.push_back(MakeProbe(profile));
    }
    std::atomic<int> done = 0;
    RETURN_IF_ERROR(ForEachQuery(queries, [&](size_t q) {
      ReportProgress(done++ / static_cast<double>(queries.size()), "fetching candidates");
      return ExtendPool(probes, queries[q], pools_[q]);
    }));
    ++steps_done_;
    return absl::OkStatus();
  }

  Profile Fit(const Pools& pools, const QueryValues& start) const {
    return RunCoordinateAscent(task_.start, totals_, [&](std::span<const Profile> profiles) {
      ReportProgress(0, "fitting");
      std::vector<double> scores(profiles.size());
      ForEachInParallel(profiles.size(), [&](size_t p) {
        scores[p] = ComputeGainLowerBound(start, MeasureOnPools(pools, profiles[p], fit_measure_));
        return absl::OkStatus();
      }).IgnoreError();
      return scores;
    });
  }

  // Fits a profile on the queries of `development` only. It extends a private copy of their pools,
  // because the added candidates depend on judgments that another split tests on.
  absl::StatusOr<Profile> ChooseProfile(const QueryIndexes& development) {
    const std::vector<JudgedQuery> queries = SelectByIndex(task_.queries, development);
    Pools pools = SelectByIndex<Pools::value_type>(pools_, development);
    const QueryValues start = MeasureOnPools(pools, task_.start, fit_measure_);
    for (int refit = 0;; ++refit, ++refit_count_) {
      const Profile fitted = Fit(pools, start);
      ASSIGN_OR_RETURN(const QueryValues searched, MeasureBySearch(fitted, fit_measure_, queries));
      QueryValues errors =
          ComputeDifferences(searched, MeasureOnPools(pools, fitted, fit_measure_));
      for (double& error : errors) error = std::abs(error);
      if (ComputeMean(errors) <= kPoolTolerance || refit == kMaxRefits) {
        ++steps_done_;
        return Comparison::Compute(start, searched).IsSignificantGain() ? fitted : task_.start;
      }
      const Searcher probe = MakeProbe(fitted);
      RETURN_IF_ERROR(ForEachQuery(queries, [&](size_t q) {
        return errors[q] > 0 ? ExtendPool({&probe, 1}, queries[q], pools[q]) : absl::OkStatus();
      }));
    }
  }

  absl::Status AppendValues(PairedValues& paired_values, const Profile& profile,
                            const QueryIndexes& subset) const {
    const std::vector<JudgedQuery> queries = SelectByIndex(task_.queries, subset);
    ASSIGN_OR_RETURN(const QueryValues start, MeasureBySearch(task_.start, task_.measure, queries));
    ASSIGN_OR_RETURN(const QueryValues tuned, MeasureBySearch(profile, task_.measure, queries));
    paired_values.start.insert(paired_values.start.end(), start.begin(), start.end());
    paired_values.tuned.insert(paired_values.tuned.end(), tuned.begin(), tuned.end());
    return absl::OkStatus();
  }

  const TuningTask& task_;
  const ProgressCallback on_progress_;
  const Measure fit_measure_;
  Totals totals_;
  Pools pools_;
  int steps_done_ = 0;
  int refit_count_ = 0;
};

}  // namespace

absl::StatusOr<TuningResult> Tune(const TuningTask& task, ProgressCallback on_progress) {
  return Tuner(task, on_progress).Run();
}

}  // namespace fieldstone::relevance
