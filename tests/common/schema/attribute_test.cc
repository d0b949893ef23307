#include "common/schema/attribute.h"

#include <string>
#include <utility>

#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

std::string RoundTripAttribute(AttributeType type, const std::string& text) {
  const Attribute attribute{"a", type};
  const absl::StatusOr<std::string> value = attribute.ToSortable(text);
  return value.ok() ? attribute.ToText(*value) : "rejected";
}

TEST(AttributeTest, NumbersPreserveOrderAndPrecision) {
  const Attribute number{"n", AttributeType::kNumber};
  std::string last;
  for (const char* text :
       {"-1e+300", "-2", "-0.1", "0", "1e-07", "0.1", "3", "100000", "9007199254740992"}) {
    const std::string value = ValueOrDie(number.ToSortable(text));
    EXPECT_LT(std::exchange(last, value), value) << text;
    EXPECT_EQ(number.ToText(value), text);
  }
  EXPECT_EQ(RoundTripAttribute(AttributeType::kNumber, " -0.0 "), "0");
  for (const char* text : {"1,5", "1 000", "$3", "nan", "inf", ""})
    EXPECT_EQ(RoundTripAttribute(AttributeType::kNumber, text), "rejected");
}

TEST(AttributeTest, TheLastInstantOfADayIsNotRoundedIntoTheNext) {
  for (const char* text : {"2024-03-15T23:59:59.9999999Z", "2024-03-15T23:59:59.999999999"})
    EXPECT_EQ(RoundTripAttribute(AttributeType::kTime, text), "2024-03-15T23:59:59.999999Z")
        << text;
  EXPECT_EQ(RoundTripAttribute(AttributeType::kTime, "2024-03-16T00:00:00.0000001Z"),
            "2024-03-16T00:00:00Z");
}

TEST(AttributeTest, ParsesEveryUnambiguousDateFormat) {
  for (const char* text : {"2024-05-03", "2024-5-3", "2024/05/03", "20240503", "3 May 2024",
                           "May 3, 2024", "03-may-2024", "1714694400", "2024-05-03 00:00",
                           "2024-05-03T00:00:00.000Z", "2024-05-03T02:00:00+02:00",
                           "2024-05-03 02:00:00 +0200", "Fri, 03 May 2024 00:00:00 GMT"}) {
    EXPECT_EQ(RoundTripAttribute(AttributeType::kTime, text), "2024-05-03T00:00:00Z") << text;
  }
  EXPECT_EQ(RoundTripAttribute(AttributeType::kTime, "2024"), "2024-01-01T00:00:00Z");
  EXPECT_EQ(RoundTripAttribute(AttributeType::kTime, "1969-12-31T23:59:59.25Z"),
            "1969-12-31T23:59:59.25Z");
  for (const char* text :
       {"03/05/2024", "3.5.2024", "2024-02-30", "1714694400000", "soon", "31052024", "20240231",
        "202405", "2024.05", "infinite-future", "24-05-03"}) {
    EXPECT_EQ(RoundTripAttribute(AttributeType::kTime, text), "rejected") << text;
  }
  EXPECT_EQ(RoundTripAttribute(AttributeType::kBoolean, "TRUE"), "true");
  EXPECT_EQ(RoundTripAttribute(AttributeType::kBoolean, "no"), "false");
}

}  // namespace
}  // namespace fieldstone
