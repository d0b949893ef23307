#include "common/schema/document.h"

#include <simdjson.h>

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "gmock/gmock.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "gtest/gtest.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

enum Field { kTitle, kSummary, kHeadings, kBody };

auto IsRejectedFor(const char* cause) {
  return FailsWith(absl::StatusCode::kInvalidArgument, cause);
}

// Whether the document can be sent as Document.fields, and read by the receiver.
bool RoundTripsAsStruct(const std::string& json) {
  google::protobuf::Struct sent;
  google::protobuf::Struct received;
  return google::protobuf::util::JsonStringToMessage(json, &sent).ok() &&
         received.ParseFromString(sent.SerializeAsString());
}

class DocumentParserTest : public testing::Test {
 protected:
  absl::StatusOr<const ParsedDocument*> Parse(std::string_view json) { return parser_.Parse(json); }
  const ParsedDocument& Read(std::string_view json) { return *ValueOrDie(Parse(json)); }
  std::string_view ParseId(const std::string& id) { return Read("{\"id\": " + id + " }").id; }

 private:
  DocumentParser parser_{Schema::Standard()};
};

TEST_F(DocumentParserTest, ReadsFieldsAndListsOtherKeys) {
  const ParsedDocument& document = Read(R"({"id": "a", "t\u0069tle": "Caf\u00e9\n", "summary": null,
      "headings": ["One", null, "Two"], "year": 1999, "more": {"body": ["x"]}})");
  EXPECT_EQ(document.id, "a");
  EXPECT_THAT(document.fields[kTitle], ElementsAre("Café\n"));
  EXPECT_THAT(document.fields[kSummary], IsEmpty());
  EXPECT_THAT(document.fields[kHeadings], ElementsAre("One", "Two"));
  EXPECT_THAT(document.fields[kBody], IsEmpty());
  EXPECT_THAT(document.other_keys, ElementsAre("year", "more"));
}

TEST_F(DocumentParserTest, ResetsStateBetweenDocuments) {
  EXPECT_TRUE(Read(R"({"id": "a", "body": "x", "summary": null, "n": 1})").has_text_field);
  const ParsedDocument& empty = Read(" {}\r\n");
  EXPECT_EQ(empty.id, "");
  EXPECT_FALSE(empty.has_text_field);
  EXPECT_THAT(empty.fields[kBody], IsEmpty());
  EXPECT_THAT(empty.other_keys, IsEmpty());
  EXPECT_TRUE(Read(R"({"body": null})").has_text_field);
}

TEST_F(DocumentParserTest, ANumericIdIsItsDigits) {
  EXPECT_EQ(ParseId("18446744073709551617"), "18446744073709551617");
  EXPECT_EQ(ParseId("-7"), "-7");
  EXPECT_EQ(ParseId("420.00"), "420");
  EXPECT_EQ(ParseId(R"("0042")"), "0042");
}

TEST_F(DocumentParserTest, RejectsInvalidIds) {
  EXPECT_THAT(Parse(R"({"id": 1.5})"), IsRejectedFor("'1.5' is not a whole number"));
  EXPECT_THAT(Parse(R"({"id": 1e3})"), IsRejectedFor("'1e3' is not a whole number"));
  EXPECT_THAT(Parse(R"({"id": 1.0e0})"), IsRejectedFor("not a whole number"));
  EXPECT_THAT(Parse(R"({"id": null})"), IsRejectedFor("the id is null"));
  EXPECT_THAT(Parse(R"({"id": ["a"]})"), IsRejectedFor("the id is an array"));
  EXPECT_THAT(Parse(R"({"id": ""})"), IsRejectedFor("the id is empty"));
  EXPECT_OK(ValidateId(Repeat("x", kMaxIdBytes)));
  EXPECT_THAT(ValidateId(Repeat("x", kMaxIdBytes + 1)), IsRejectedFor("513 bytes"));
  EXPECT_THAT(ValidateId("caf\xE9"), IsRejectedFor("not UTF-8"));
}

TEST_F(DocumentParserTest, MatchesKeysInAnyCaseButPrefersTheExactOne) {
  const ParsedDocument& document =
      Read(R"({"ID": 1, "Body": "b", "Title": 5, "TITLE": "x", "title": "t", "tiTle": "y"})");
  EXPECT_EQ(document.id, "1");
  EXPECT_THAT(document.fields[kBody], ElementsAre("b"));
  EXPECT_THAT(document.fields[kTitle], ElementsAre("t"));
  EXPECT_THAT(document.other_keys, ElementsAre("Title", "TITLE", "tiTle"));
}

TEST_F(DocumentParserTest, RejectsDuplicateKeys) {
  EXPECT_THAT(Parse(R"({"id": 1, "body": "", "id": 1})"), IsRejectedFor("'id' appears twice"));
  EXPECT_THAT(Parse(R"({"a": [{"b": 1, "b": 2}]})"), IsRejectedFor("'b' appears twice"));
  EXPECT_THAT(Parse(R"({"Body": "", "BODY": ""})"), IsRejectedFor("'Body' and 'BODY'"));
  EXPECT_OK(Parse(R"({"a": {"a": 1}, "b": {"a": 2}})"));
}

TEST_F(DocumentParserTest, ReportsATextFieldOfTheWrongType) {
  EXPECT_THAT(Parse(R"({"Title": 1984})"), IsRejectedFor("'Title' is a number"));
  EXPECT_THAT(Parse(R"({"body": {"a": "b"}})"), IsRejectedFor("'body' is an object"));
  EXPECT_THAT(Parse(R"({"body": ["a", true]})"), IsRejectedFor("an array that holds a boolean"));
  EXPECT_THAT(Parse(R"({"body": [["a"]]})"), IsRejectedFor("an array that holds an array"));
}

TEST_F(DocumentParserTest, RejectsInputThatIsNotOneJsonObject) {
  for (const char* json :
       {"", "{", R"({"a": {})", R"({"a": 1} x)", R"({"a": 1}{"b": 2})", R"({"a": 1}})",
        R"({"a": 1,})", R"({a: 1})", R"({"a": [1 2]})", R"({"a": [tru]})", R"({"a": NaN})",
        R"({"a": 01})", R"({"a": 1.})", R"({"a": "\x"})", R"({"a": "\ud800"})", "{\"a\": \"\t\"}",
        "{\"a\": \"\xE9\"}"}) {
    EXPECT_THAT(Parse(json), IsRejectedFor("not valid JSON")) << json;
  }
  EXPECT_THAT(Parse(R"([{"id": 1}])"), IsRejectedFor("a document is a JSON object"));
  EXPECT_THAT(Parse("id,title"), IsRejectedFor("not 'id,title'"));
}

TEST_F(DocumentParserTest, EnforcesTheLimits) {
  const auto nested = [](size_t depth) {
    return Repeat(R"({"a":)", depth) + "1" + Repeat("}", depth);
  };
  EXPECT_OK(Parse(nested(kMaxDocumentDepth)));
  EXPECT_TRUE(RoundTripsAsStruct(nested(kMaxDocumentDepth)));
  EXPECT_THAT(Parse(nested(kMaxDocumentDepth + 1)), IsRejectedFor("more than 30 deep"));
  EXPECT_THAT(Parse(R"({"a":)" + Repeat("[", 100'000) + "}"), IsRejectedFor("more than 30 deep"));

  const std::string largest = R"({"body":")" + std::string(kMaxDocumentBytes - 11, 'x') + "\"}";
  EXPECT_OK(Parse(largest));
  EXPECT_THAT(Parse(largest + " "), IsRejectedFor("16777217 bytes"));
}

TEST_F(DocumentParserTest, AcceptsOnlyWhatAStructCanHold) {
  for (const std::string value :
       {"18446744073709551617", "-9223372036854775809", "9007199254740993", "1e308", "1E-999", "-0",
        "[[], {}, null]", R"({"": 1})", R"("\u0000\uffff\ud83e\udd89\/")", "\"\uFFFF\x7F\""}) {
    const std::string json = R"({"a": )" + value + "}";
    EXPECT_OK(Parse(json)) << json;
    EXPECT_TRUE(RoundTripsAsStruct(json)) << json;
  }
  EXPECT_THAT(Parse(R"({"a": 1e999})"), IsRejectedFor("beyond the range of a double"));
}

TEST_F(DocumentParserTest, MatchesAValidatingParserOnMutatedDocuments) {
  const std::string intact =
      R"({"first": [1.5, -2, true, null, {"inner": "\u00e9\n"}, []], "the second": {"k": false}})";
  const std::string_view alphabet = R"({}[]":,\ 0-.et)";
  simdjson::dom::parser reference;
  int accepted = 0;
  for (uint32_t seed = 1; seed <= 20'000; ++seed) {
    std::mt19937 random(seed);
    std::string json = intact;
    for (size_t edits = 1 + random() % 3; edits > 0; --edits) {
      const size_t offset = random() % (json.size() + 1);
      const size_t removed = random() % 3;
      const size_t inserted = random() % 2;
      json.replace(offset, removed, inserted, alphabet[random() % alphabet.size()]);
    }
    const bool valid = reference.parse(json).is_object();
    ASSERT_EQ(Parse(json).ok(), valid) << json;
    ASSERT_TRUE(!valid || RoundTripsAsStruct(json)) << json;
    accepted += valid ? 1 : 0;
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_LT(accepted, 19'000);
}

TEST(FindIdTest, ReadsTheIdOfARejectedDocument) {
  EXPECT_EQ(FindId(R"({"title": 5, "id": "a\u0062"})"), "ab");
  EXPECT_EQ(FindId(R"({"x": {"id": "inner"}, "x": 1e999, "ID": 42.0 })"), "42");
  EXPECT_EQ(FindId(R"({"Id": "other", "id": "exact", "ID": "third"})"), "exact");
  EXPECT_EQ(FindId(R"({"body": ")" + std::string(kMaxDocumentBytes, 'x') + R"(", "id": "big"})"),
            "big");
  for (const char* json : {"", "{", "[1]", "{}", R"({"id": 1.5})", R"({"id": {"a": 1}})",
                           R"({"id": null})", R"({"a" 1, "id": "x"})"}) {
    EXPECT_EQ(FindId(json), "") << json;
  }
}

}  // namespace
}  // namespace fieldstone
