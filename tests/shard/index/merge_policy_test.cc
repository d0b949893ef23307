#include "shard/index/merge_policy.h"

#include <algorithm>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace fieldstone::shard {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

SegmentSummary MakeSegmentOfMegabytes(uint64_t size) {
  return {.documents = size * 1000, .bytes = size << 20};
}

TEST(MergePolicyTest, KeepsSegmentsFewWithoutRewritingOften) {
  for (const WriteLoad load : {WriteLoad::kBulk, WriteLoad::kLight}) {
    std::vector<SegmentSummary> segments;
    size_t max_segments = 0;
    uint64_t rewritten = 0;
    constexpr int kWrites = 1000;
    for (int i = 0; i < kWrites; ++i) {
      segments.push_back(MakeSegmentOfMegabytes(1));
      while (const auto window = PickMerge(segments, load)) {
        uint64_t size = 0;
        for (size_t j = window->first; j < window->end; ++j) size += segments[j].bytes >> 20;
        const auto first = segments.begin() + static_cast<ptrdiff_t>(window->first);
        *first = MakeSegmentOfMegabytes(size);
        segments.erase(first + 1, segments.begin() + static_cast<ptrdiff_t>(window->end));
        rewritten += size;
      }
      max_segments = std::max(max_segments, segments.size());
    }
    EXPECT_LE(max_segments, load == WriteLoad::kLight ? 6 : 24);
    EXPECT_LE(rewritten, (load == WriteLoad::kLight ? 16 : 8) * kWrites);
  }
}

TEST(MergePolicyTest, ABulkLoadWithoutSearchesDefersMerges) {
  const std::vector few(40, MakeSegmentOfMegabytes(10));
  EXPECT_EQ(PickMerge(few, WriteLoad::kBulk), (MergeWindow{0, 40}));
  EXPECT_EQ(PickMerge(few, WriteLoad::kUnsearchedBulk), std::nullopt);
  const std::vector many(128, MakeSegmentOfMegabytes(10));
  EXPECT_EQ(PickMerge(many, WriteLoad::kUnsearchedBulk), (MergeWindow{0, 128}));
}

TEST(MergePolicyTest, RewritesForDeletionsAndDriftWhenQuiet) {
  for (const SegmentSummary segment : {SegmentSummary{.bytes = 100, .deleted_fraction = 0.3},
                                       SegmentSummary{.bytes = 100, .drift = 1.5}}) {
    EXPECT_EQ(PickMerge({&segment, 1}, WriteLoad::kLight), (MergeWindow{0, 1}));
    EXPECT_EQ(PickMerge({&segment, 1}, WriteLoad::kBulk), std::nullopt);
  }
}

TEST(MergePolicyTest, NeverMergesAcrossABusySegment) {
  std::vector segments(5, MakeSegmentOfMegabytes(10));
  segments[1].is_merging = true;
  EXPECT_EQ(PickMerge(segments, WriteLoad::kLight), (MergeWindow{2, 5}));
}

TEST(MergePolicyTest, StoresARunThatIsLargeOrBlocksTheManifest) {
  std::vector segments(4, MakeSegmentOfMegabytes(1));
  segments[2].is_stored = segments[3].is_stored = false;
  EXPECT_EQ(PickRunToStore(segments, 3 << 20), std::nullopt);
  EXPECT_EQ(PickRunToStore(segments, 2 << 20), (MergeWindow{2, 4}));
  segments.push_back(MakeSegmentOfMegabytes(1));
  EXPECT_EQ(PickRunToStore(segments, 3 << 20), (MergeWindow{2, 4}));
}

TEST(MergePolicyTest, CompactionRespectsTheSizeLimitAndSkipsFinishedWork) {
  EXPECT_THAT(PlanCompaction(std::vector(5, MakeSegmentOfMegabytes(1000))),
              ElementsAre(MergeWindow{0, 2}, MergeWindow{2, 4}));
  EXPECT_THAT(PlanCompaction(std::vector(1, MakeSegmentOfMegabytes(5))), IsEmpty());
}

}  // namespace
}  // namespace fieldstone::shard
