#include <string>

#include "common/base/status_macros.h"
#include "gtest/gtest.h"
#include "shard/check/segment_check.h"
#include "shard/segment/segment_merger.h"
#include "tests/shard/fixtures/segment_bytes.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::shard {
namespace {

using absl::StatusCode;

// Reads a stored segment whose pages have good checksums and bad contents.
class CorruptSegmentTest : public testing::Test {
 protected:
  absl::StatusOr<LiveSegment> Open() {
    LiveSegment live;
    ASSIGN_OR_RETURN(live.segment,
                     Segment::Open(bytes_.info, profile_, resources_.page_cache(), bytes_.File()));
    return live;
  }

  absl::StatusOr<size_t> CountHits(const std::string& query) {
    ASSIGN_OR_RETURN(const LiveSegment live, Open());
    fieldstone::v1::SearchRequest request;
    request.set_query(query);
    request.set_page_size(100);
    const SearchPlan plan = MakePlan(request);
    ASSIGN_OR_RETURN(Searcher searcher,
                     Searcher::Open(std::make_shared<const Snapshot>(schema_, resources_, 1,
                                                                     std::vector{live}, nullptr),
                                    plan));
    ASSIGN_OR_RETURN(const auto hits, searcher.Search(QueryWeights::From(searcher.statistics())));
    return hits.size();
  }

  absl::Status Merge() {
    return MergeSegments(*schema_, std::vector{ValueOrDie(Open())},
                         {.cache = resources_.page_cache(), .profile = profile_}, absl::OkStatus)
        .status();
  }

  std::string& GetPositionsPage() { return bytes_.pages[bytes_.layout().positions(0)]; }

  const std::shared_ptr<const Schema> schema_ = std::make_shared<Schema>(Schema::Standard());
  const Profile profile_ = Profile::Default(*schema_);
  Resources resources_;
  SegmentBytes bytes_ = SegmentBytes::Sample(70);
};

TEST_F(CorruptSegmentTest, OpenRejectsInvalidSegmentInfo) {
  bytes_.info.set_term_pages(~0U);
  EXPECT_THAT(Open(), FailsWith(StatusCode::kDataLoss, "segment 7 has invalid metadata"));
}

TEST_F(CorruptSegmentTest, FailsSearchesAndMergesThatReadAnInvalidPage) {
  EXPECT_EQ(ValueOrDie(CountHits("wall")), 40);
  bytes_.pages[bytes_.layout().terms(0)].pop_back();
  EXPECT_THAT(CountHits("wall"), FailsWith(StatusCode::kDataLoss, "page 2 (terms) is damaged"));
  EXPECT_THAT(Merge(), FailsWith(StatusCode::kDataLoss, "page 2 (terms) is damaged"));
}

TEST_F(CorruptSegmentTest, RejectsSlotsThatDoNotPointToARecord) {
  ++bytes_.Slot("wall").page_offset;
  bytes_.Slot("moss").page_offset = 0xffff;
  EXPECT_THAT(CountHits("wall"), FailsWith(StatusCode::kDataLoss, "page 2 (terms)"));
  EXPECT_THAT(CountHits("moss"), FailsWith(StatusCode::kDataLoss, "a dictionary slot points past"));
  EXPECT_EQ(ValueOrDie(CountHits("rare")), 2);
}

TEST_F(CorruptSegmentTest, LookupTerminatesInAFullDictionary) {
  std::string& page = bytes_.pages.back();
  for (size_t at = 0; at < page.size(); at += sizeof(DictionarySlot)) page[at] |= 1;
  EXPECT_EQ(ValueOrDie(CountHits("absent")), 0);
}

TEST_F(CorruptSegmentTest, ReadsNoPositionPastItsPage) {
  const std::string original = GetPositionsPage();
  for (const std::string& wrong : {original.substr(0, original.size() - 3), std::string(),
                                   std::string(original.size(), '\x80')}) {
    GetPositionsPage() = wrong;
    const auto overrun = FailsWith(StatusCode::kDataLoss, "page 3 (positions) is damaged");
    EXPECT_THAT(CountHits(R"("stone wall")"), overrun);
    EXPECT_THAT(Merge(), overrun);

    CheckReport report;
    const LiveSegment live = ValueOrDie(Open());
    const CheckedSegment checked(*schema_, live, report, {});
    EXPECT_THAT(report.problems(), testing::ElementsAre(testing::HasSubstr("run past its end")));
  }
}

TEST_F(CorruptSegmentTest, ToleratesZeroLengths) {
  std::ranges::fill(bytes_.pages[bytes_.layout().first_lengths], '\0');
  EXPECT_OK(CountHits("stone wall"));
  EXPECT_OK(Merge());
}

}  // namespace
}  // namespace fieldstone::shard
