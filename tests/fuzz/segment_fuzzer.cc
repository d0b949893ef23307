// Corrupts a real segment, opens it as a stored one, and runs every reader on it: searches with
// every kernel, deletions, a term scan, a merge and the checker. If the checker sees no change,
// searches must not either.
//
// The first byte of the input chooses the segment, and the rest is a list of Edits.

#include <algorithm>
#include <array>
#include <deque>
#include <tuple>

#include "fieldstone/v1/search.pb.h"
#include "google/protobuf/util/json_util.h"
#include "shard/check/segment_check.h"
#include "shard/resources.h"
#include "shard/searcher.h"
#include "shard/segment/kernels/kernel_dispatch.h"
#include "shard/segment/segment_merger.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/shard/fixtures/segment_bytes.h"

namespace fieldstone::fuzz {
namespace {

using shard::LiveSegment;
using shard::SegmentBytes;

struct Edit {
  enum Kind : uint8_t { kAdd, kSetByte, kSetWord, kFill, kCopy, kInsert, kErase, kKinds };

  // The index after the last page selects the SegmentInfo.
  uint8_t page;
  uint8_t kind;
  uint16_t offset;
  uint32_t value;
};

void Apply(const Edit& edit, std::string& page) {
  const size_t offset = edit.offset % (page.size() + 1);
  const auto byte = static_cast<char>(edit.value);
  const size_t count = (edit.value >> 8) % 256;
  const auto overwrite = [&](const std::string& bytes) {
    bytes.copy(page.data() + offset, page.size() - offset);
  };
  switch (edit.kind % Edit::kKinds) {
    case Edit::kAdd:
      return overwrite({static_cast<char>(page[offset] + byte)});
    case Edit::kSetByte:
      return overwrite({byte});
    case Edit::kSetWord:
      return overwrite({reinterpret_cast<const char*>(&edit.value), sizeof(edit.value)});
    case Edit::kFill:
      return overwrite(std::string(count, byte));
    case Edit::kCopy:
      return overwrite(page.substr((edit.value >> 16) % (page.size() + 1), count));
    case Edit::kInsert:
      page.insert(offset, count, byte);
      return;
    default:
      page.erase(offset, count);
  }
}

// Edits the serialized message, so that every field is reached, whichever are added.
void Apply(const Edit& edit, storage::v1::SegmentInfo& info) {
  info.clear_impact_profile();  // Segment::Open() is given the parsed profile.
  std::string bytes = info.SerializeAsString();
  Apply(edit, bytes);
  if (storage::v1::SegmentInfo edited; edited.ParseFromString(bytes)) info = edited;
}

// The state that all inputs share.
struct Environment {
  Environment() {
    for (const auto& [query, profile, k] :
         {std::tuple("stone wall moss rare", "default", 3), std::tuple("stone", "site", 10),
          std::tuple("the", "site", 1), std::tuple("stone wall", "site", 200),
          std::tuple(R"("wall of stone" -"moss rare")", "default", 5),
          std::tuple(R"(+title:wall -moss body:stone "stone wall")", "default", 5)}) {
      v1::SearchRequest request;
      request.set_query(query);
      request.set_profile_name(profile);
      request.set_page_size(k);
      Require(PlanSearch(request, SearchSettings(*schema), plans.emplace_back()).ok());
    }
    for (
        const char* json :
        {R"({"query": "mosss walls", "prefix": true, "suggest": true, "filter": {"text": "n > 2 OR tags = t1"}})",
         R"({"query": "sto", "prefix": true, "sort": [{"attribute": "tags"}], "facets": [{"attribute": "n"}]})",
         R"({"matchAllIfEmpty": true, "boost": {"attribute": "n", "half": 3}})"}) {
      v1::SearchRequest request;
      Require(google::protobuf::util::JsonStringToMessage(json, &request).ok());
      Require(PlanSearch(request, SearchSettings(*schema), plans.emplace_back()).ok());
    }
  }

  const std::shared_ptr<const Schema> schema =
      std::make_shared<Schema>(SegmentBytes::MakeSampleSchema());
  const Profile profile = Profile::Default(*schema);
  shard::Resources resources{size_t{16} << 20};
  std::deque<SearchPlan> plans;
};

Environment& GetEnvironment() {
  static auto* const kEnvironment = new Environment;
  return *kEnvironment;
}

// Everything observable about a segment, serialized for comparison.
struct Outcome {
  // Empty if the checker found a problem.
  std::string checked;
  std::string hits;
};

std::string Search(std::vector<LiveSegment> segments) {
  Environment& environment = GetEnvironment();
  const auto snapshot = std::make_shared<const shard::Snapshot>(
      environment.schema, environment.resources, 1, std::move(segments), nullptr);
  snapshot->ForEachTerm([](std::string_view, uint64_t) { return true; }).IgnoreError();
  std::vector<shard::ExecutionOptions> execution_options = {
      {.evaluation = shard::EvaluationMode::kExhaustive}};
  for (const shard::Kernels* kernels : shard::GetSupportedKernels()) {
    execution_options.push_back({.kernels = kernels});
  }
  std::string observed;
  for (const SearchPlan& plan : environment.plans) {
    absl::StatusOr<shard::Searcher> searcher = shard::Searcher::Open(snapshot, plan);
    if (!searcher.ok() || !searcher->Prepare().ok()) continue;
    for (const shard::ExecutionOptions& options : execution_options) {
      const auto hits =
          searcher->Search(QueryWeights::From(searcher->statistics(), plan.query.unions), options);
      Require(hits.ok() || absl::IsDataLoss(hits.status()));
      for (const Hit& hit : hits.value_or(std::vector<Hit>())) {
        shard::Append(observed.append(hit.id), hit.rank.score);
      }
    }
  }
  return observed;
}

std::string Check(const LiveSegment& live) {
  shard::CheckReport report;
  const shard::CheckedSegment checked(*GetEnvironment().schema, live, report, {});
  std::string observed;
  for (uint32_t number = 0; number < checked.doc_count() && report.problems().empty(); ++number) {
    const std::optional<shard::CheckedSegment::Document> document = checked.Read(number);
    Require(document.has_value() && document->digest.has_value());
    observed.append(document->id);
    shard::Append(observed, document->sequence);
    shard::Append(observed, document->lengths);
    shard::Append(observed, document->digest.value_or(0));
  }
  return observed;
}

Outcome ExerciseSegment(const SegmentBytes& bytes) {
  Environment& environment = GetEnvironment();
  shard::PageCache& cache = environment.resources.page_cache();
  const auto segment = shard::Segment::Open(bytes.info, environment.profile, cache, bytes.File());
  // A SegmentInfo that claims millions of pages is safe, but too slow to be worth going through.
  if (!segment.ok() || (*segment)->layout().pages > 2 * bytes.pages.size()) return {};
  if (bytes.info.columns_size() != std::ssize(environment.schema->attributes())) return {};
  const LiveSegment whole{*segment};
  LiveSegment with_deletions = whole;
  with_deletions.Delete(std::array<uint64_t, 4>{1, 2, 21, 66}).IgnoreError();

  const Outcome outcome{Check(with_deletions), Search({with_deletions, whole})};
  // A merge's output is not validated, so it must be safe even if the input was corrupt.
  const auto merged =
      shard::MergeSegments(*environment.schema, std::array{with_deletions},
                           {.cache = cache, .profile = environment.profile}, absl::OkStatus);
  if (merged.ok() && *merged != nullptr) Search({{*merged}});
  return outcome;
}

struct Sample {
  explicit Sample(uint32_t documents)
      : bytes(SegmentBytes::Sample(documents)), outcome(ExerciseSegment(bytes)) {
    Require(!outcome.checked.empty() && !outcome.hits.empty());
  }

  SegmentBytes bytes;
  Outcome outcome;
};

// Only a segment of several blocks has empty ones, but it is far slower.
constexpr unsigned kLarge = 'L';

const Sample& GetSample(unsigned choice) {
  static const Sample kSmallSample(70);
  static const Sample kLargeSample(shard::kBlockDocuments + 70);
  return choice == kLarge ? kLargeSample : kSmallSample;
}

}  // namespace

std::vector<std::string> MakeSeeds() {
  std::vector<std::string> seeds;
  const auto add = [&](unsigned choice, size_t page, int kind, size_t offset, uint32_t value) {
    shard::Append(seeds.emplace_back(1, static_cast<char>(choice)),
                  Edit{static_cast<uint8_t>(page), static_cast<uint8_t>(kind),
                       static_cast<uint16_t>(offset), value});
  };
  for (size_t page = 0; page <= GetSample(0).bytes.pages.size(); ++page) {
    for (int kind = 0; kind < Edit::kKinds; ++kind) add(0, page, kind, 11 * kind, 0x00200301);
  }
  for (const unsigned choice : {0U, kLarge}) {
    const SegmentBytes& bytes = GetSample(choice).bytes;
    for (const char* const term : {"moss", "rare", "stone", "wall"}) {
      const shard::TermRecord record = bytes.Record(term);
      add(choice, bytes.layout().terms(record.term_page), Edit::kAdd, record.page_offset + 20, 1);
    }
  }
  seeds.emplace_back(1 + 4 * sizeof(Edit), '\0');  // Edits that change nothing yet.
  return seeds;
}

void Run(std::string_view input) {
  const Sample& sample = GetSample(ConsumeByte(input));
  SegmentBytes bytes = sample.bytes;
  for (; input.size() >= sizeof(Edit); input.remove_prefix(sizeof(Edit))) {
    const auto edit = shard::Load<Edit>(input.data());
    if (const size_t page = edit.page % (bytes.pages.size() + 1); page < bytes.pages.size()) {
      Apply(edit, bytes.pages[page]);
    } else {
      Apply(edit, bytes.info);
    }
  }
  const Outcome outcome = ExerciseSegment(bytes);
  Require(outcome.checked != sample.outcome.checked || outcome.hits == sample.outcome.hits);
}

}  // namespace fieldstone::fuzz
