#include "common/query/filter_parser.h"

#include <string>

#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

TEST(FilterParserTest, AndBindsTighterThanOrAndQuotesKeepTextAsText) {
  const auto parsed = [](const std::string& text) {
    return ValueOrDie(ParseFilter(text)).ShortDebugString();
  };
  EXPECT_EQ(parsed("a=1 or b=2 and c:3"), parsed("(a == 1) OR ((b = 2 AND c = 3))"));
  EXPECT_NE(parsed("a=1 or b=2 and c:3"), parsed("(a=1 or b=2) and c:3"));
  EXPECT_EQ(parsed("order != 1 and notes NOT IN (x)"),
            parsed("NOT order = 1 AND not (notes in ('x'))"));
  EXPECT_EQ(ValueOrDie(ParseFilter(R"(a = "x\" OR b = (1")")).comparison().values(0),
            R"(x" OR b = (1)");
  EXPECT_EQ(ValueOrDie(ParseFilter(R"(a = „C:\dir\\“)")).comparison().values(0), R"(C:\dir\)");
  EXPECT_EQ(ValueOrDie(ParseFilter("a = “two words”")).comparison().values(0), "two words");
  for (const char* text : {"", "a", "a =", "a = 1 AND", "(a = 1", "a = 1)", "a in (1,", "a = 'x",
                           "a => 1", "a = two words"}) {
    EXPECT_THAT(ParseFilter(text),
                FailsWith(absl::StatusCode::kInvalidArgument, "the filter needs"))
        << text;
  }
  EXPECT_THAT(ParseFilter(std::string(100'000, '(')),
              FailsWith(absl::StatusCode::kInvalidArgument, "deep"));
}

}  // namespace
}  // namespace fieldstone
