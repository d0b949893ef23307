#include "common/config/yaml_tree.h"

#include <string>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

constexpr YamlOptions kLenientYaml = {.max_depth = 30, .max_alias_bytes = 1000, .is_strict = false};

// Prints a tree in flow style, with single quotes around each scalar that is not plain.
std::string FormatYamlTree(const YamlNode& node) {
  if (node.kind == YamlNode::Kind::kNull) return "~";
  if (node.kind == YamlNode::Kind::kScalar)
    return node.is_plain ? node.text : "'" + node.text + "'";
  const bool is_map = node.kind == YamlNode::Kind::kMap;
  std::string text;
  for (size_t i = 0; i < node.children.size(); ++i) {
    absl::StrAppend(&text, i > 0 ? "," : "", is_map ? FormatYamlTree(node.keys[i]) + "=" : "",
                    FormatYamlTree(node.children[i]));
  }
  return is_map ? "{" + text + "}" : "[" + text + "]";
}

std::string LoadAndFormatYaml(const std::string& yaml) {
  const auto result = LoadYaml(yaml, kLenientYaml);
  const auto* const error = std::get_if<YamlError>(&result);
  return error != nullptr ? absl::StrCat("line ", error->line, ": ", error->message)
                          : FormatYamlTree(std::get<YamlNode>(result));
}

TEST(YamlTreeTest, KeepsTheTextAndStyleOfScalars) {
  for (const auto& [yaml, expected] : {
           std::pair("", "~"),
           {"[007, '007', \"null\", null, ~, !!str 1, !!int '1']", "[007,'007','null',~,~,1,'1']"},
           {"a:\nNull: NULL\nb: [Null]", "{a=~,Null=NULL,b=[Null]}"},
           {"a: [why?, what ?]\n? b\n: c", "{a=[why?,what ?],b=c}"},
           {"a: \"\\_\\N\\xE9\"", "{a='\u00A0\u0085é'}"},
           {"a: |\n  b\n", "{a='b\n'}"},
           {"a: >+\n  b\n\n", "{a='b\n\n'}"},
           {"\xEF\xBB\xBFz: 1\rb: 2\r\n", "{z=1,b=2}"},
           {"Some prose.\nMore: prose", "Some prose. More"},
           {"a: 1\na: {{b}}", "{a=1,a={{b=~}=~}}"},
       }) {
    EXPECT_EQ(LoadAndFormatYaml(yaml), expected) << yaml;
  }
}

TEST(YamlTreeTest, ExpandsAliasesWithinTheLimits) {
  EXPECT_EQ(LoadAndFormatYaml("a: &x [1, {b: 2}]\nc: *x"), "{a=[1,{b=2}],c=[1,{b=2}]}");
  EXPECT_EQ(LoadAndFormatYaml("a: &x [*x]"), "line 1: an alias has no anchor");

  std::string exponential = "a0: &a0 []\n";
  std::string deep = exponential;
  for (int i = 1; i < 40; ++i) {
    absl::StrAppend(&exponential, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
    absl::StrAppend(&deep, "a", i, ": &a", i, " [[[[[*a", i - 1, "]]]]]\n");
  }
  EXPECT_THAT(LoadAndFormatYaml(exponential), testing::HasSubstr("more than 1000 bytes"));
  EXPECT_THAT(LoadAndFormatYaml(deep), testing::HasSubstr("nests too deeply"));
}

TEST(YamlTreeTest, LimitsTheDepth) {
  EXPECT_OK(YamlNode::Parse(Repeat("[", 8) + Repeat("]", 8)));
  for (const char* opening : {"[", "{a: ", "- ", "? "}) {
    EXPECT_THAT(YamlNode::Parse(Repeat(opening, 20'000)),
                FailsWith(absl::StatusCode::kInvalidArgument, "line 1: this nests too deeply"));
  }
}

TEST(YamlTreeTest, SyntaxErrorsGiveTheLineAndQuoteNothing) {
  for (const auto& [yaml, expected] : {
           std::pair("a: 1\nb: \"\\q\"",
                     "line 2: found unknown escape character while parsing a quoted scalar"),
           {"a: 1\nb: c: d\n", "line 2: mapping values are not allowed in this context"},
           {"a: 1\nb: \xC0\x80", "line 2: invalid length of a UTF-8 sequence"},
           {"a: \x1B", "line 1: control characters are not allowed"},
           {"a: 'b\nc: d\n",
            "line 3: found unexpected end of stream while scanning a quoted scalar"},
       }) {
    EXPECT_EQ(LoadAndFormatYaml(yaml), expected) << yaml;
  }
}

}  // namespace
}  // namespace fieldstone
