#include "broker/http/message.h"

#include "common/base/error_reason.h"
#include "gmock/gmock.h"

namespace fieldstone::http {
namespace {

TEST(HttpErrorTest, AnErrorWithoutAReasonIsNamedAfterItsCode) {
  EXPECT_EQ(FormatErrorJson(absl::NotFoundError("no")),
            R"({"error":{"code":5,"status":"NOT_FOUND","message":"no","details":[{"@type":)"
            R"("type.googleapis.com/google.rpc.ErrorInfo","reason":"NOT_FOUND",)"
            R"("domain":"fieldstone"}]}})"
            "\n");
}

TEST(HttpErrorTest, TheReasonSelectsTheHttpStatus) {
  const Response too_large = MakeErrorResponse(WithPrefix(RequestTooLargeError("big"), "line 2"));
  EXPECT_EQ(too_large.status, 413);
  EXPECT_THAT(too_large.body, testing::HasSubstr(R"("reason":"REQUEST_TOO_LARGE")"));
  EXPECT_EQ(MakeErrorResponse(MakeErrorWithReason(ErrorReason::kOverloaded, "")).status, 429);
}

}  // namespace
}  // namespace fieldstone::http
