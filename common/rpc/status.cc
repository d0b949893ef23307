#include "common/rpc/status.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/error_reason.h"
#include "common/base/utf8.h"
#include "fieldstone/errors/v1/error_details.pb.h"

namespace fieldstone::rpc {
namespace {

// A peer fails a call whose trailers exceed 8 KiB. The message is sent twice: in `grpc-message`,
// where percent-encoding can triple its size, and base64-encoded in the details. With these limits
// both together stay below 7.5 KiB.
constexpr size_t kMaxStatusMessageBytes = 2000;
constexpr size_t kMaxPercentEncodedBytes = 4500;

// The result is valid UTF-8, or else clients could not parse the details.
std::string FitMessageToTrailers(absl::string_view message) {
  const std::string valid =
      ReplaceInvalidUtf8(TruncateUtf8({message.data(), message.size()}, kMaxStatusMessageBytes));
  const size_t max_size = std::min(valid.size(), kMaxStatusMessageBytes);
  size_t size = 0;
  for (size_t encoded_size = 0; size < max_size; ++size) {
    const auto byte = static_cast<unsigned char>(valid[size]);
    encoded_size += byte < ' ' || byte > '~' || byte == '%' ? 3 : 1;
    if (encoded_size > kMaxPercentEncodedBytes) break;
  }
  return std::string(TruncateUtf8(valid, size));
}

// Returns an empty string if `details` has no ErrorInfo of Fieldstone's domain.
std::string ParseReasonName(const std::string& details) {
  errors::v1::RpcStatus status;
  if (!status.ParseFromString(details)) return "";
  for (const errors::v1::Detail& detail : status.details()) {
    errors::v1::ErrorInfo info;
    if (detail.type_url() == kErrorInfoTypeUrl && info.ParseFromString(detail.value()) &&
        info.domain() == kErrorDomain) {
      return info.reason();
    }
  }
  return "";
}

}  // namespace

// Abseil and gRPC number their status codes identically.

absl::Status FromGrpc(const grpc::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return DecodeError(static_cast<absl::StatusCode>(status.error_code()), status.error_message(),
                     ParseReasonName(status.error_details()));
}

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return {};
  errors::v1::ErrorInfo info;
  info.set_reason(GetReasonName(status));
  info.set_domain(kErrorDomain);
  errors::v1::RpcStatus details;
  details.set_code(static_cast<int>(status.code()));
  details.set_message(FitMessageToTrailers(status.message()));
  errors::v1::Detail& detail = *details.add_details();
  detail.set_type_url(kErrorInfoTypeUrl);
  detail.set_value(info.SerializeAsString());
  return {static_cast<grpc::StatusCode>(status.code()), details.message(),
          details.SerializeAsString()};
}

}  // namespace fieldstone::rpc
