// Aggregations through the shard::Aggregator and broker::AggregationMerger interfaces alone.

#include <string>
#include <utility>
#include <vector>

#include "broker/search/aggregation_merger.h"
#include "common/base/status_macros.h"
#include "fieldstone/v1/collection.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "shard/query/aggregator.h"
#include "shard/query/filter.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/from_json.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::broker {
namespace {

class AggregationTest : public testing::Test {
 protected:
  // Pairs of id and JSON.
  using SegmentDocuments = std::vector<std::pair<std::string, std::string>>;

  // Indexes `segments` into a new shard, and aggregates all their documents.
  shard::v1::ShardAggregations AggregateShard(const std::vector<SegmentDocuments>& segments) const {
    const TempDirectory directory;
    shard::TestShard test_shard(directory.path(), shard::TestShard::GetManualOptions(),
                                shard::Resources::kDefaultMemoryBytes, schema_);
    for (const SegmentDocuments& documents : segments) {
      test_shard.Write(documents);
      test_shard.Refresh();
    }
    const auto snapshot = test_shard.Acquire();
    shard::PageLease lease(snapshot->resources().page_cache());
    shard::v1::ShardAggregations result;
    for (const auto& aggregator : shard::CreateAggregators(*plan_.options, schema_)) {
      for (const shard::LiveSegment& live : snapshot->segments()) {
        const shard::DocumentSet matches = shard::EvaluateFilter(
            *live.segment, live.deletions.get(), {}, snapshot->resources().derived_cache(), lease);
        EXPECT_OK(aggregator->Collect(*live.segment, matches, lease));
      }
      aggregator->Serialize(result);
    }
    return result;
  }

  absl::StatusOr<v1::SearchResponse> MergeResults(
      const std::vector<const shard::v1::ShardAggregations*>& results) const {
    WorkMeter meter;
    v1::SearchResponse response;
    for (const auto& merger : CreateAggregationMergers({request_, *plan_.options, schema_}))
      RETURN_IF_ERROR(merger->Merge(results, meter, response));
    return response;
  }

  const Schema schema_ = ValueOrDie(Schema::FromProto(FromJson<v1::Schema>(R"({"attributes": [
      {"name": "color", "type": "ATTRIBUTE_TYPE_KEYWORD"},
      {"name": "size", "type": "ATTRIBUTE_TYPE_NUMBER"}]})")));
  const v1::SearchRequest request_ = FromJson<v1::SearchRequest>(R"({"countHits": true, "facets": [
      {"attribute": "color", "limit": 1}, {"attribute": "size", "boundaries": ["10"]}]})");
  const SearchPlan plan_ = shard::MakePlan(request_, schema_);
};

TEST_F(AggregationTest, MergesSegmentsAndShardsExactly) {
  // "blue" is the most frequent color overall, but on neither shard.
  const auto first = AggregateShard(
      {{{"a", R"({"color": ["red", "blue"], "size": [1, 2]})"}, {"b", R"({"color": "red"})"}},
       {{"c", R"({"color": ["red", "blue"], "size": 10})"}}});
  const auto second = AggregateShard({{{"d", R"({"color": ["teal", "blue"], "size": 50})"},
                                       {"e", R"({"color": ["teal", "blue"]})"},
                                       {"f", R"({"color": "teal"})"}}});
  const auto empty = AggregateShard({});

  const auto expected = FromJson<v1::SearchResponse>(R"({"totalHits": 6, "facets": [
      {"attribute": "color", "buckets": [{"value": "blue", "count": 4}]},
      {"attribute": "size", "buckets": [{"end": "10", "count": 1}, {"value": "10", "count": 2}]}]})");
  EXPECT_EQ(ValueOrDie(MergeResults({&first, &empty, &second})).DebugString(),
            expected.DebugString());
}

TEST_F(AggregationTest, RejectsAShardResultThatDoesNotMatchThePlan) {
  const shard::v1::ShardAggregations without_facets;
  EXPECT_THAT(MergeResults({&without_facets}),
              FailsWith(absl::StatusCode::kInternal, "0 facets, expected 2"));
}

TEST_F(AggregationTest, CreatesOnlyThePlannedAggregations) {
  shard::v1::SearchOptions options;
  EXPECT_TRUE(shard::CreateAggregators(options, schema_).empty());
  options.set_count_hits(true);
  EXPECT_EQ(shard::CreateAggregators(options, schema_).size(), 1);
  EXPECT_EQ(CreateAggregationMergers({request_, options, schema_}).size(), 1);
}

}  // namespace
}  // namespace fieldstone::broker
