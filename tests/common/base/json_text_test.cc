#include "common/base/json_text.h"

#include <bit>
#include <random>
#include <string>

#include "common/schema/document_json.h"
#include "fieldstone/v1/backup.pb.h"
#include "fieldstone/v1/collection.pb.h"
#include "fieldstone/v1/search.pb.h"
#include "google/protobuf/util/message_differencer.h"
#include "gtest/gtest.h"
#include "tests/support/from_json.h"

namespace fieldstone {
namespace {

using google::protobuf::Struct;
using google::protobuf::util::MessageDifferencer;

std::string FormatAsJson(const google::protobuf::Message& message,
                         JsonDefaults defaults = JsonDefaults::kOmit) {
  std::string json;
  AppendJson(message, json, defaults);
  return json;
}

// Parsing with protobuf checks that the text is its JSON mapping.
template <typename Message>
void ExpectRoundTrip(const std::string& json) {
  EXPECT_EQ(FormatAsJson(FromJson<Message>(json)), json);
}

TEST(JsonTextTest, WritesEveryKindOfFieldAsProtobufReadsIt) {
  ExpectRoundTrip<v1::SearchResponse>("{}");
  ExpectRoundTrip<v1::SearchResponse>(
      R"({"hits":[{"id":"a,","score":0.1,"exactTitle":true,"document":{"fields":)"
      R"({"":[],"a":{},"b":[null,false,-1.5,[100000],{"c":"d"}]},"version":"18446744073709551615"}})"
      R"(,{}],"unreachable":["x",""],"extraRounds":-3,"totalHits":0})");
  ExpectRoundTrip<v1::SearchRequest>(
      R"({"profile":{"k1":"NaN","b":"-Infinity","fields":{"a":{},"b":{"weight":1e+300}}},)"
      R"("view":"DOCUMENT_VIEW_JSON","clauses":[{"presence":77}]})");
  ExpectRoundTrip<v1::DeleteDocumentsRequest>(R"({"ifVersions":{"a":"0","b":"7"}})");
  ExpectRoundTrip<v1::FileChunk>(R"({"data":"AP/+YQ=="})");
}

TEST(JsonTextTest, WritesDefaultsOnlyOfFieldsThatCannotBeUnset) {
  EXPECT_EQ(FormatAsJson(v1::Document(), JsonDefaults::kWrite), R"({"id":"","version":"0"})");
  EXPECT_EQ(FormatAsJson(v1::Profile(), JsonDefaults::kWrite), R"({"scorer":"","fields":{}})");
  EXPECT_EQ(FormatAsJson(v1::Filters(), JsonDefaults::kWrite), R"({"filters":[]})");
}

TEST(JsonTextTest, WritesADocumentsJsonAsItsFieldsOnOneSafeLine) {
  v1::Document document;
  document.set_json(" {\r\n\t\"z\": 9007199254740993, \"a\":\"\\n\\\"\x7f\u009b£\"}\n");
  std::string json;
  AppendJson(document, json, JsonDefaults::kOmit, JsonDocuments::kAsFields);
  EXPECT_EQ(json, R"({"fields":{"z": 9007199254740993, "a":"\n\"\u007f\u009b£"}})");
}

TEST(JsonTextTest, EscapesLineSeparatorsAndControlCharacters) {
  const std::string quoted = R"("\"\\\n\t\u0000\u001b\u007f\u009b\u2028\u202e\u2066 £’<😀")";
  ExpectRoundTrip<Struct>("{" + quoted + ":" + quoted + "}");

  std::string json;
  AppendJsonString("\xC2 \xE2\x80", json);
  EXPECT_EQ(json, "\"\xC2 \xE2\x80\"") << "what is not UTF-8 is left for a parser to refuse";
}

TEST(JsonTextTest, NumbersRoundTripExactly) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    v1::Hit hit;
    hit.set_score(i % 2 == 0 ? std::bit_cast<double>(random() & ~(uint64_t{1} << 52))
                             : static_cast<double>(random() >> (i % 64)));
    ASSERT_EQ(FromJson<v1::Hit>(FormatAsJson(hit)).score(), hit.score()) << FormatAsJson(hit);
  }
}

TEST(JsonTextTest, AStructIsReadAsProtobufReadsIt) {
  const std::string json =
      R"( {"a\u0062": [null, true, false, -0.5e3, 1.2345678901234567890e29, [], {}],)"
      R"( "text": "\"\ud83d\ude00", "nested": {"x": {"y": 1}}} )";
  Struct read;
  ASSERT_TRUE(ReadStruct(json, read).ok());
  EXPECT_TRUE(MessageDifferencer::Equals(read, FromJson<Struct>(json))) << FormatAsJson(read);
  EXPECT_FALSE(ReadStruct(R"({"a": {"b": 1, "b": 2}})", read).ok());
}

TEST(JsonTextTest, AnIntegerThatADoubleWouldRoundBecomesAString) {
  Struct read;
  ASSERT_TRUE(
      ReadStruct(R"({"a": [9007199254740992, 9007199254740993 , -18446744073709551615]})", read)
          .ok());
  EXPECT_EQ(FormatAsJson(read),
            R"({"a":[9007199254740992,"9007199254740993","-18446744073709551615"]})");
}

TEST(JsonTextTest, ParsesNumbersWithManyDigits) {
  for (const auto& [text, number] :
       {std::pair("0.50000000000000000000", 0.5), std::pair("0.99999999999999999999", 1.0),
        std::pair("-0.66666666666666666667 ", -2.0 / 3),
        std::pair("0.3333333333333333333333333333\n", 1.0 / 3),
        std::pair("1e0000000000000000000001", 10.0)}) {
    Struct read;
    ASSERT_TRUE(ReadStruct(std::string(R"({"n": )") + text + "}", read).ok()) << text;
    EXPECT_EQ(read.fields().at("n").number_value(), number) << text;
  }
}

}  // namespace
}  // namespace fieldstone
