#include "tools/copy/document_copier.h"

#include <string>

#include "common/schema/origin.h"
#include "gtest/gtest.h"

namespace fieldstone::copy {
namespace {

uint64_t HashPageOfSource(const std::string& source) {
  v1::Document document;
  document.set_id("a.md");
  document.set_json(R"({"title":"Zoo","_origin":{"source":")" + source + R"(","file":"a.md"}})");
  Digest digest;
  digest.Add(document);
  return digest.sum;
}

// Otherwise a copy from a server that returns absolute paths would never pass its verification.
TEST(DocumentCopierTest, AnOriginEqualsItsRedactedForm) {
  EXPECT_EQ(HashPageOfSource("/srv/docs"), HashPageOfSource(RedactAbsolutePath("/srv/docs")));
  EXPECT_NE(HashPageOfSource("/srv/docs"), HashPageOfSource("/srv/blog"));
}

}  // namespace
}  // namespace fieldstone::copy
