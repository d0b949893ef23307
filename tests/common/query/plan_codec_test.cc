#include "common/query/plan_codec.h"

#include <string>
#include <utility>
#include <vector>

#include "common/base/limits.h"
#include "fieldstone/shard/v1/plan.pb.h"
#include "fieldstone/v1/collection.pb.h"
#include "fieldstone/v1/search.pb.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "tests/support/from_json.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

class PlanCodecTest : public testing::Test {
 protected:
  SearchPlan MakePlan(const std::string& json) const {
    SearchPlan plan;
    EXPECT_OK(PlanSearch(FromJson<v1::SearchRequest>(json), SearchSettings(schema_), plan));
    return plan;
  }

  static std::string Encode(const SearchPlan& plan) {
    std::string bytes;
    EncodePlan(plan, bytes);
    return bytes;
  }

  absl::Status GetDecodeStatus(const std::string& bytes) const {
    SearchPlan plan;
    return DecodePlan(bytes, schema_, plan);
  }

  // Returns a valid plan for the query "cat".
  shard::v1::Plan MakeValidProto() const {
    shard::v1::Plan proto;
    EXPECT_TRUE(proto.ParseFromString(Encode(MakePlan(R"({"query": "cat"})"))));
    return proto;
  }

  const Schema schema_ = ValueOrDie(Schema::FromProto(
      FromJson<v1::Schema>(R"({"attributes": [{"name": "n", "type": "ATTRIBUTE_TYPE_NUMBER"}]})")));
};

TEST_F(PlanCodecTest, RoundTripsEveryMember) {
  const SearchPlan plan =
      MakePlan(R"({"query": "title:cat \"red fox\" -body:owl do", "prefix": true,
      "minimumMatch": 2, "pageSize": 7, "profileName": "site", "filter": {"text": "n > 1"}})");
  SearchPlan decoded;
  ASSERT_OK(DecodePlan(Encode(plan), schema_, decoded));
  EXPECT_EQ(decoded.k, 7);
  EXPECT_EQ(decoded.profile, plan.profile);
  EXPECT_EQ(decoded.query.terms, plan.query.terms);
  EXPECT_EQ(decoded.query.scored, plan.query.scored);
  EXPECT_EQ(decoded.query.required, plan.query.required);
  EXPECT_EQ(decoded.query.excluded, plan.query.excluded);
  EXPECT_EQ(decoded.query.optional_clauses, plan.query.optional_clauses);
  EXPECT_EQ(decoded.query.title_terms, plan.query.title_terms);
  EXPECT_EQ(decoded.query.exact_title, plan.query.exact_title);
  ASSERT_EQ(decoded.query.unions.size(), 1);
  EXPECT_EQ(decoded.query.unions[0].prefix, "do");
  EXPECT_EQ(Encode(decoded), Encode(plan));

  SearchPlan stop_words;
  ASSERT_OK(DecodePlan(Encode(MakePlan(R"({"query": "the"})")), schema_, stop_words));
  EXPECT_TRUE(stop_words.query.title_terms_are_stop_words);
  EXPECT_EQ(stop_words.options, nullptr);
}

TEST_F(PlanCodecTest, RejectsValuesOutOfRange) {
  ASSERT_OK(GetDecodeStatus(MakeValidProto().SerializeAsString()));
  for (const auto& [patch, message] : std::vector<std::pair<std::string, std::string>>{
           {"k: 10002", "k is 10002"},
           {"profile { scorer: 4 }", "scorer is 4"},
           {"profile { field_weights: 1 }", "field_weights is 5"},
           {"profile { field_bs: 1 }", "field_bs is 5"},
           {"query { scored { terms: 1 fields: -1 } }", "term index is 1"},
           {"query { scored { terms: 0 fields: 4 } }", "field index is 4"},
           {"query { scored { terms: 0 } }", "clause fields is 1"},
           {"query { required { terms: 0 field: -2 } }", "field index is -2"},
           {"query { excluded {} }", "length of a phrase is 0"},
           {"query { unions { term: 0 members: 3 } }", "term index is 3"},
           {"query { unions { term: 0 } }", "member count of a union is 0"},
           {"query { title_terms: 4294967295 }", "term index is 4294967295"},
           {"query { exact_title: 2 }", "term index is 2"},
           {R"(options: "\xff")", "do not parse as SearchOptions"}}) {
    shard::v1::Plan proto = MakeValidProto();
    shard::v1::Plan change;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(patch, &change)) << patch;
    proto.MergeFrom(change);
    EXPECT_THAT(GetDecodeStatus(proto.SerializeAsString()),
                FailsWith(absl::StatusCode::kInvalidArgument, message));
  }
  EXPECT_THAT(GetDecodeStatus(""), FailsWith(absl::StatusCode::kInvalidArgument, "k is 0"));
  EXPECT_THAT(GetDecodeStatus("\xff"), FailsWith(absl::StatusCode::kInvalidArgument, "as Plan"));
}

TEST_F(PlanCodecTest, RejectsOversizedQueries) {
  shard::v1::Plan proto = MakeValidProto();
  proto.mutable_query()->add_terms(std::string(kMaxQueryBytes + 1, 'x'));
  EXPECT_THAT(GetDecodeStatus(proto.SerializeAsString()),
              FailsWith(absl::StatusCode::kInvalidArgument, "is 16385"));
  proto = MakeValidProto();
  for (size_t i = 0; i < kMaxQueryTerms; ++i) proto.mutable_query()->add_terms("x");
  EXPECT_THAT(GetDecodeStatus(proto.SerializeAsString()),
              FailsWith(absl::StatusCode::kInvalidArgument, "term count is 1025"));
}

TEST_F(PlanCodecTest, RejectsOptionsThatDoNotFitTheSchemaOrQuery) {
  for (const char* text :
       {"filter { parts { kind: KIND_IN_RANGES attribute: 1 } }", "sort { attribute: 1 }",
        "boost { attribute: 1 }", "facets { attribute: 1 }", "spellcheck_tokens { term: 1 }",
        "sort { attribute: 0 } after {}"}) {
    shard::v1::SearchOptions options;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &options)) << text;
    shard::v1::Plan proto = MakeValidProto();
    proto.set_options(options.SerializeAsString());
    EXPECT_THAT(GetDecodeStatus(proto.SerializeAsString()),
                FailsWith(absl::StatusCode::kInvalidArgument, "expected"))
        << text;
  }
}

TEST_F(PlanCodecTest, HashCoversOnlyQueryAndProfile) {
  const uint64_t hash = HashQueryAndProfile(MakePlan(R"({"query": "cat"})"));
  EXPECT_EQ(HashQueryAndProfile(MakePlan(R"({"query": "cats", "pageSize": 3, "countHits": true})")),
            hash);
  EXPECT_NE(HashQueryAndProfile(MakePlan(R"({"query": "+cat"})")), hash);
  EXPECT_NE(HashQueryAndProfile(MakePlan(R"({"query": "cat", "overrides": {"k1": 3}})")), hash);
}

}  // namespace
}  // namespace fieldstone
