#include "common/rpc/status.h"

#include <grpcpp/channel.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/base/error_reason.h"
#include "common/rpc/application.h"
#include "common/rpc/channel.h"
#include "common/rpc/service.h"
#include "fieldstone/v1/status.grpc.pb.h"
#include "gmock/gmock.h"
#include "tests/support/repeat.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::rpc {
namespace {

// Fails GetStatus with a fixed error.
class FailingApplication final : public Application {
 public:
  explicit FailingApplication(const absl::Status& error) {
    service_.AddUnary("GetStatus", {.scope = Scope::kRead},
                      [error](const v1::GetStatusRequest&,
                              Call&) -> absl::StatusOr<v1::GetStatusResponse> { return error; });
  }

  std::vector<NamedService> GetServices() override { return {{service_.name(), &service_}}; }
  int GetMaxRequestBytes() const override { return -1; }
  void Accept(std::span<const ServerLoop> /*loops*/) override {}
  void Interrupt() override {}

 private:
  Service service_{"fieldstone.v1.StatusService"};
};

// Returns `error` as a client receives it over a connection.
absl::Status SendErrorOverGrpc(const absl::Status& error) {
  const auto server = ValueOrDie(
      StartServer(std::make_unique<FailingApplication>(error), {.listen = "127.0.0.1:0"}));
  grpc::ClientContext context;
  v1::GetStatusResponse response;
  return FromGrpc(
      v1::StatusService::Stub(MakeChannel(server->address())).GetStatus(&context, {}, &response));
}

TEST(StatusTest, DetailsAreAGoogleRpcStatusWithAnErrorInfo) {
  EXPECT_EQ(ToGrpc(absl::NotFoundError("no")).error_details(),
            "\x08\x05"
            "\x12\x02no"
            "\x1A\x43"
            "\x0A\x28type.googleapis.com/google.rpc.ErrorInfo"
            "\x12\x17"
            "\x0A\x09NOT_FOUND"
            "\x12\x0A"
            "fieldstone");
  EXPECT_EQ(ToGrpc(absl::OkStatus()).error_details(), "");
}

TEST(StatusTest, AnErrorCrossesTheNetworkWithItsReasonAndNoOtherPayload) {
  const absl::Status expected = MakeErrorWithReason(ErrorReason::kStaleCatalog, "revision 3");
  absl::Status sent = expected;
  sent.SetPayload("private", absl::Cord("10.0.0.7"));
  EXPECT_EQ(SendErrorOverGrpc(sent), expected);
  EXPECT_EQ(SendErrorOverGrpc(absl::NotFoundError("no")), absl::NotFoundError("no"));
}

TEST(StatusTest, ALongMessageIsTruncatedBetweenCharactersToFitTheTrailers) {
  for (const auto& [message, expected_size] : {std::pair(Repeat("x", 9000), 2000),
                                               {"x" + Repeat("é", 5000), 1499},
                                               {Repeat("%", 1250) + Repeat("x", 9000), 2000}}) {
    const absl::Status error = MakeErrorWithReason(ErrorReason::kStaleExternalVersion, message);
    EXPECT_EQ(SendErrorOverGrpc(error), WithMessage(error, message.substr(0, expected_size)));
  }
}

TEST(StatusTest, InvalidUtf8DoesNotCostTheReason) {
  const absl::Status error = MakeErrorWithReason(ErrorReason::kWrongShard, "a\xFF\xED\xA0\x80");
  EXPECT_EQ(FromGrpc(ToGrpc(error)), WithMessage(error, "a" + Repeat("\uFFFD", 4)));
}

TEST(StatusTest, WithoutValidDetailsTheReasonComesFromTheMessage) {
  for (const char* details : {"", "\xFF"}) {
    EXPECT_THAT(FromGrpc({grpc::StatusCode::RESOURCE_EXHAUSTED, "OVERLOADED: busy", details}),
                FailsWithReason(ErrorReason::kOverloaded));
  }
}

}  // namespace
}  // namespace fieldstone::rpc
