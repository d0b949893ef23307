#include "common/base/json_object.h"

#include <optional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "google/protobuf/repeated_ptr_field.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

TEST(JsonObjectTest, ReescapesKeysAndPreservesValues) {
  const JsonObject object =
      JsonObject::Parse(R"( {"\u0061" : 1.50e3 , "b": [1, {"c": "\u0064"}] } )").value();
  EXPECT_EQ(object.ToJson(), R"({"a":1.50e3,"b":[1, {"c": "\u0064"}]})");
}

TEST(JsonObjectTest, ParsesOnlyOneObject) {
  for (const char* json : {"", "[]", "1", "{", R"({"a" 1})", R"({"a":1} x)", R"({"a":1}{"b":2})"})
    EXPECT_FALSE(JsonObject::Parse(json).has_value()) << json;
}

TEST(JsonObjectTest, ParsesLargeAndSmallObjectsInTurn) {
  for (const size_t size : {10, 100'000, 10}) {
    const std::string text(size, 'x');
    EXPECT_EQ(JsonObject::Parse(R"({"a":)" + ToJsonString(text) + "}").value().GetText("a"), text);
  }
}

TEST(JsonObjectTest, PrefersTheExactKeyToOneOfAnotherCase) {
  JsonObject object = JsonObject::Parse(R"({"Key":1,"key":2,"a":{"B":{"c":3}}})").value();
  EXPECT_EQ(object.FindNested("a.b.c"), "3");
  EXPECT_EQ(object.FindNested("a.c"), std::nullopt);
  EXPECT_EQ(object.Take("key"), "2");
  EXPECT_EQ(object.Take("key"), "1");
  EXPECT_EQ(object.Find("key"), nullptr);
}

TEST(JsonObjectTest, AddsMembersAtEitherEnd) {
  JsonObject object;
  object.Add("b", ToJsonStringArray(std::vector<std::string>{"x", "\""}));
  object.Prepend("a", "1");
  EXPECT_EQ(object.ToJson(), R"({"a":1,"b":["x","\""]})");
}

TEST(ParseJsonScalarsTest, SkipsNullsAndContainers) {
  EXPECT_THAT(ParseJsonScalars(R"(["a\n", 1.0 , true, null, [2], {}])"),
              testing::ElementsAre("a\n", "1.0", "true"));
  EXPECT_THAT(ParseJsonScalars("7"), testing::ElementsAre("7"));
}

TEST(SelectKeysTest, CopiesSelectedMembersByteForByte) {
  google::protobuf::RepeatedPtrField<std::string> keys;
  keys.Add("A");
  keys.Add("c");
  EXPECT_EQ(ValueOrDie(SelectKeys(R"({"\u0061" : 1.0 , "b": 2, "C": [ ]})", keys)),
            R"({"\u0061" : 1.0,"C": [ ]})");
  EXPECT_THAT(SelectKeys("[]", keys), FailsWith(kInvalid, "not a JSON object"));
}

}  // namespace
}  // namespace fieldstone
