#include "common/base/error_reason.h"

#include <set>
#include <string>

#include "gmock/gmock.h"
#include "tests/support/status_matchers.h"

namespace fieldstone {
namespace {

TEST(ErrorReasonTest, NamesAreUniqueAndValidForErrorInfo) {
  std::set<std::string> names;
  for (const ErrorReasonSpec& spec : kErrorReasons) {
    EXPECT_THAT(spec.name, testing::MatchesRegex("[A-Z][A-Z_]{1,61}[A-Z]"));
    EXPECT_TRUE(names.insert(spec.name).second) << spec.name;
  }
}

TEST(ErrorReasonTest, OnlyDocumentedWordsArePrefixedToTheMessage) {
  const absl::Status stalled = MakeErrorWithReason(ErrorReason::kDiskStalled, "5 s");
  EXPECT_TRUE(absl::IsUnavailable(stalled));
  EXPECT_EQ(stalled.message(), "DISK_STALLED: 5 s");
  const absl::Status conflict = MakeErrorWithReason(ErrorReason::kVersionConflict, "version 3");
  EXPECT_TRUE(absl::IsAborted(conflict));
  EXPECT_EQ(conflict.message(), "version 3");
  EXPECT_EQ(GetReasonName(conflict), "VERSION_CONFLICT");
}

TEST(ErrorReasonTest, ANameInTheMessageIsNotAReason) {
  const absl::Status error = absl::ResourceExhaustedError("the document 'OVERLOADED' is too large");
  EXPECT_FALSE(IsOverloaded(error));
  EXPECT_EQ(GetReasonName(error), "RESOURCE_EXHAUSTED");
  EXPECT_EQ(DecodeError(error.code(), error.message(), "RESOURCE_EXHAUSTED"), error);
}

TEST(ErrorReasonTest, RewritingAStatusKeepsItsPayloads) {
  absl::Status error = MakeErrorWithReason(ErrorReason::kOverloaded, "busy");
  error.SetPayload("other", absl::Cord("x"));
  for (const absl::Status& rewritten : {WithMessage(error, "new"), WithPrefix(error, "shard 1"),
                                        WithCode(error, absl::StatusCode::kUnavailable)}) {
    EXPECT_THAT(rewritten, FailsWithReason(ErrorReason::kOverloaded));
    EXPECT_TRUE(rewritten.GetPayload("other").has_value());
  }
  EXPECT_EQ(WithPrefix(error, "shard 1").message(), "shard 1: OVERLOADED: busy");
  EXPECT_FALSE(IsOverloaded(WithCode(error, absl::StatusCode::kUnavailable)));
  EXPECT_OK(WithPrefix(absl::OkStatus(), "shard 1"));
  EXPECT_OK(WithCode(absl::OkStatus(), absl::StatusCode::kInternal));
}

TEST(ErrorReasonTest, ASummaryTakesTheFirstReasonOfItsCauses) {
  absl::Status summary = absl::UnavailableError("no replica answered");
  summary = WithReasonOf(summary, absl::UnavailableError("down"));
  summary = WithReasonOf(summary, MakeErrorWithReason(ErrorReason::kDiskStalled, ""));
  summary = WithReasonOf(summary, MakeErrorWithReason(ErrorReason::kNotTheWriter, ""));
  EXPECT_THAT(summary, FailsWithReason(ErrorReason::kDiskStalled));
}

TEST(ErrorReasonTest, DecodesErrorsOfOlderAndNewerPeers) {
  EXPECT_THAT(DecodeError(absl::StatusCode::kUnavailable, "shard 0: NOT_THE_WRITER: no", ""),
              FailsWithReason(ErrorReason::kNotTheWriter));
  EXPECT_EQ(GetReasonName(DecodeError(absl::StatusCode::kNotFound, "'NOT_THE_WRITER'", "")),
            "NOT_FOUND");
  EXPECT_EQ(GetReasonName(DecodeError(absl::StatusCode::kAborted, "", "FUTURE_REASON")),
            "FUTURE_REASON");
  EXPECT_EQ(GetReasonName(DecodeError(absl::StatusCode::kAborted, "", std::string(64, 'A'))),
            "ABORTED");
}

}  // namespace
}  // namespace fieldstone
