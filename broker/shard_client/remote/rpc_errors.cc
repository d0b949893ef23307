#include "broker/shard_client/remote/rpc_errors.h"

#include "absl/strings/cord.h"
#include "common/base/error_reason.h"
#include "common/rpc/status.h"

namespace fieldstone::broker {
namespace {

constexpr char kCausePayloadKey[] = "fieldstone/cause";

}  // namespace

absl::Status NoResponseError(const std::string& cause) {
  absl::Status error = absl::UnavailableError("did not answer (" + cause +
                                              "): check that it is running, and try again");
  error.SetPayload(kCausePayloadKey, absl::Cord(cause));
  return error;
}

absl::Status UnwrapNoResponseError(const absl::Status& status) {
  const auto cause = status.GetPayload(kCausePayloadKey);
  return cause ? WithReasonOf(absl::UnavailableError(std::string(*cause)), status) : status;
}

absl::Status TranslateRpcStatus(const grpc::Status& status) {
  absl::Status error = rpc::FromGrpc(status);
  if (HasReason(error, ErrorReason::kDiskStalled)) return error;
  switch (error.code()) {
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
    case absl::StatusCode::kCancelled:
      return WithReasonOf(NoResponseError(status.error_message()), error);
    case absl::StatusCode::kUnimplemented:
      return absl::FailedPreconditionError(
          "this server is not a shard: list the address of a `fieldstone shard`");
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      // The shard rejected the broker's credentials, not those of the broker's client.
      return absl::FailedPreconditionError(
          "it refuses this broker (" + status.error_message() +
          "): give the broker --shard-api-key-file with an admin key for all collections, and "
          "beyond loopback --node-cert");
    default:
      return error;
  }
}

}  // namespace fieldstone::broker
