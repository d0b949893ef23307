#include "common/schema/document_json.h"

#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

std::string PatchDocument(std::string_view json, std::string_view patch) {
  return ValueOrDie(MergePatch(json, patch, Schema::Standard()));
}

TEST(MergePatchTest, ReplacesRemovesAndMerges) {
  EXPECT_EQ(PatchDocument(R"({"a":1,"b":[1,2]})", R"({"b":[3],"c":"x"})"),
            R"({"a":1,"b":[3],"c":"x"})");
  EXPECT_EQ(PatchDocument(R"( {"a":1 , "b":2 } )", R"({"a":null,"z":null})"), R"({"b":2})");
  EXPECT_EQ(PatchDocument(R"({"a":{"b":1,"c":2}})", R"({"a":{"b":null,"d":{"e":null}}})"),
            R"({"a":{"c":2,"d":{}}})");
  EXPECT_EQ(PatchDocument(R"({"a":[1]})", R"({"a":{"b":[null]}})"), R"({"a":{"b":[null]}})");
  EXPECT_EQ(PatchDocument(R"({"a":{},"b":[],"c":null})", "{}"), R"({"a":{},"b":[],"c":null})");
}

TEST(MergePatchTest, PreservesTextAndMatchesSchemaKeysIgnoringCase) {
  EXPECT_EQ(PatchDocument(R"({"n":1.50e3,"\u0061":"\"}"})", R"({"a":2})"),
            R"({"n":1.50e3,"\u0061":2})");
  EXPECT_EQ(PatchDocument(R"({"Title":"a","Other":1})", R"({"TITLE":"b","other":2})"),
            R"({"Title":"b","Other":1,"other":2})");
  EXPECT_EQ(PatchDocument(R"({"Title":"a","title":"b"})", R"({"Title":"c"})"),
            R"({"Title":"c","title":"b"})");
}

TEST(ToJsonLineTest, ReturnsOneLineWithAnId) {
  EXPECT_EQ(ValueOrDie(ToJsonLine("\n{\r\n\"a\": \"\\n\"\n}", "x\"y")),
            R"({"id":"x\"y","a": "\n"})");
  EXPECT_EQ(ValueOrDie(ToJsonLine("{ }", "x")), R"({"id":"x" })");
  EXPECT_EQ(ValueOrDie(ToJsonLine(R"({"ID": 7})", "7")), R"({"ID": 7})");
}

}  // namespace
}  // namespace fieldstone
