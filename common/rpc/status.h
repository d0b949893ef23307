#pragma once

#include <grpcpp/support/status.h>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Converts between absl::Status and grpc::Status, and adapts gRPC's streams to absl::Status.
namespace fieldstone::rpc {

// Keeps the code, the message and the reason (common/base/error_reason.h).
absl::Status FromGrpc(const grpc::Status& status);

// Gives an error the `grpc-status-details-bin` of a google.rpc.Status with one ErrorInfo, and drops
// its other payloads. Truncates the message to 2,000 bytes, or to as few as 1,500 if it is not
// ASCII, and replaces invalid UTF-8.
grpc::Status ToGrpc(const absl::Status& status);

// Returns a function that writes a message to the stream of a synchronous method, and fails with
// CANCELLED once the client has disconnected. `writer` must outlive it.
template <typename Writer>
auto MakeStreamSender(Writer& writer) {
  return [&writer](const auto& message) {
    return writer.Write(message) ? absl::OkStatus()
                                 : absl::CancelledError("the client disconnected");
  };
}

// Calls `visit` with each response of a server-streaming call. If `visit` fails, cancels the call
// and returns that error. Otherwise returns `convert_status` of the call's grpc::Status.
template <template <typename> class Reader, typename Message, typename Context, typename Visit,
          typename ConvertStatus>
absl::Status ReadStream(Reader<Message>& reader, Context& context, const Visit& visit,
                        const ConvertStatus& convert_status) {
  absl::Status status;
  for (Message message; status.ok() && reader.Read(&message);) status = visit(message);
  if (!status.ok()) context.TryCancel();
  status.Update(convert_status(reader.Finish()));
  return status;
}

}  // namespace fieldstone::rpc
