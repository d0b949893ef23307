#include "common/schema/schema.h"

#include <optional>
#include <string>
#include <vector>

#include "fieldstone/v1/collection.pb.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

using ::testing::ElementsAre;

absl::StatusOr<Schema> MakeSchema(const std::vector<std::string>& fields,
                                  const std::string& language = "") {
  v1::Schema proto;
  for (const std::string& field : fields) proto.add_text_fields()->set_name(field);
  proto.set_language(language);
  return Schema::FromProto(proto);
}

void AddAttribute(v1::Schema& proto, const std::string& name, v1::AttributeType type) {
  v1::Attribute& attribute = *proto.add_attributes();
  attribute.set_name(name);
  attribute.set_type(type);
}

TEST(SchemaTest, DefaultsToTheFourStandardFieldsInEnglish) {
  const Schema schema = ValueOrDie(MakeSchema({}));
  EXPECT_THAT(schema.fields(), ElementsAre("title", "summary", "headings", "body"));
  EXPECT_EQ(schema.language(), Language::English());
}

TEST(SchemaTest, RoundTripsThroughProto) {
  const Schema schema =
      ValueOrDie(Schema::FromProto(ValueOrDie(MakeSchema({"text_2", "title"}, "None")).ToProto()));
  EXPECT_THAT(schema.fields(), ElementsAre("text_2", "title"));
  EXPECT_EQ(schema.language(), Language::None());
  EXPECT_EQ(schema.title_field(), 1);
}

TEST(SchemaTest, FindsFieldsInAnyCase) {
  const Schema schema = ValueOrDie(MakeSchema({"name", "body"}));
  EXPECT_EQ(schema.FindField("BoDy"), 1);
  EXPECT_EQ(schema.FindField("bod"), std::nullopt);
  EXPECT_EQ(schema.title_field(), std::nullopt);
}

TEST(SchemaTest, RejectsInvalidNames) {
  EXPECT_OK(MakeSchema({std::string(64, 'a')}));
  for (const std::string& name :
       std::vector<std::string>{"", "id", "Title", "1st", "_a", "a-b", "é", std::string(65, 'a')}) {
    EXPECT_THAT(MakeSchema({name}), FailsWith(kInvalid, "cannot name a text field")) << name;
  }
  EXPECT_THAT(MakeSchema({"a", "b", "a"}), FailsWith(kInvalid, "'a' twice"));
}

TEST(SchemaTest, HoldsAtMostEightFields) {
  EXPECT_OK(MakeSchema({"a", "b", "c", "d", "e", "f", "g", "h"}));
  EXPECT_THAT(MakeSchema({"a", "b", "c", "d", "e", "f", "g", "h", "i"}),
              FailsWith(kInvalid, "at most 8"));
}

TEST(SchemaTest, RejectsAnUnknownLanguage) {
  EXPECT_THAT(MakeSchema({}, "klingon"), FailsWith(kInvalid, "unknown language 'klingon'"));
}

TEST(SchemaTest, KeepsStopWordsAndAttributesThroughItsProto) {
  v1::Schema proto = ValueOrDie(MakeSchema({"body"}, "FR")).ToProto();
  EXPECT_EQ(proto.language(), "french");
  const Schema plain = ValueOrDie(Schema::FromProto(proto));

  proto.mutable_stop_words();
  const Schema without_stop_words = ValueOrDie(Schema::FromProto(proto));
  EXPECT_NE(without_stop_words, plain);
  EXPECT_EQ(ValueOrDie(Schema::FromProto(without_stop_words.ToProto())), without_stop_words);

  proto.mutable_stop_words()->add_words("Été");
  AddAttribute(proto, "body", v1::ATTRIBUTE_TYPE_KEYWORD);
  AddAttribute(proto, "seen", v1::ATTRIBUTE_TYPE_TIME);
  const Schema schema = ValueOrDie(Schema::FromProto(proto));
  EXPECT_EQ(schema.ToProto().SerializeAsString(), proto.SerializeAsString());
  EXPECT_THAT(schema.attributes(), ElementsAre(Attribute{"body", AttributeType::kKeyword},
                                               Attribute{"seen", AttributeType::kTime}));
  EXPECT_EQ(schema.FindAttribute("SEEN"), 1);
  EXPECT_EQ(schema.FindAttribute("see"), std::nullopt);
}

TEST(SchemaTest, RejectsInvalidAttributes) {
  const auto make_schema = [](int count, const std::string& name, v1::AttributeType type) {
    v1::Schema proto;
    for (int i = 0; i < count; ++i) {
      AddAttribute(proto, "a" + std::to_string(i), v1::ATTRIBUTE_TYPE_NUMBER);
    }
    AddAttribute(proto, name, type);
    return Schema::FromProto(proto);
  };
  constexpr auto kBoolean = v1::ATTRIBUTE_TYPE_BOOLEAN;
  EXPECT_OK(make_schema(31, "last", kBoolean));
  EXPECT_THAT(make_schema(32, "last", kBoolean), FailsWith(kInvalid, "at most 32 attributes"));
  EXPECT_THAT(make_schema(1, "a0", kBoolean), FailsWith(kInvalid, "attribute 'a0' twice"));
  EXPECT_THAT(make_schema(0, "id", kBoolean), FailsWith(kInvalid, "cannot name an attribute"));
  EXPECT_THAT(make_schema(0, "x", v1::ATTRIBUTE_TYPE_UNSPECIFIED),
              FailsWith(kInvalid, "needs a type"));
}

}  // namespace
}  // namespace fieldstone
