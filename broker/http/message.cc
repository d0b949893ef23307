#include "broker/http/message.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/excerpt.h"
#include "common/base/json_text.h"

namespace fieldstone::http {
namespace {

// The mapping of google/rpc/code.proto, except that an oversized request is 413.
int GetHttpStatus(const absl::Status& error) {
  using enum absl::StatusCode;
  switch (error.code()) {
    case kInvalidArgument:
    case kFailedPrecondition:
    case kOutOfRange:
      return 400;
    case kUnauthenticated:
      return 401;
    case kPermissionDenied:
      return 403;
    case kNotFound:
      return 404;
    case kAlreadyExists:
    case kAborted:
      return 409;
    case kResourceExhausted:
      return HasReason(error, ErrorReason::kRequestTooLarge) ? 413 : 429;
    case kCancelled:
      return 499;
    case kUnimplemented:
      return 501;
    case kUnavailable:
      return 503;
    case kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

}  // namespace

std::string_view Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

Response MakeResponse(std::string type, std::string body) {
  return {.headers = {{"Content-Type", std::move(type)}}, .body = std::move(body)};
}

std::string FormatErrorJson(const absl::Status& error) {
  google::protobuf::StringValue message;
  message.set_value(std::string(error.message()));
  std::string quoted;
  if (!google::protobuf::util::MessageToJsonString(message, &quoted).ok()) quoted = R"("")";
  std::string reason;
  AppendJsonString(GetReasonName(error), reason);
  return absl::StrCat(R"({"error":{"code":)", error.raw_code(), R"(,"status":")",
                      absl::StatusCodeToString(error.code()), R"(","message":)", quoted,
                      R"(,"details":[{"@type":")", kErrorInfoTypeUrl, R"(","reason":)", reason,
                      R"(,"domain":")", kErrorDomain, "\"}]}}\n");
}

Response MakeErrorResponse(const absl::Status& error) {
  Response response = MakeResponse(kJsonType, FormatErrorJson(error));
  response.status = GetHttpStatus(error);
  if (absl::IsUnauthenticated(error)) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

absl::Status RequestTooLargeError(const std::string& cause) {
  return MakeErrorWithReason(ErrorReason::kRequestTooLarge, cause + ": send smaller batches");
}

std::string QuoteBytes(std::string_view bytes) {
  constexpr size_t kMaxInputBytes = 100;
  std::string text;
  for (const unsigned char byte : bytes.substr(0, kMaxInputBytes)) {
    text += absl::ascii_isprint(byte) ? std::string(1, byte)
                                      : absl::StrCat("\\x", absl::Hex(byte, absl::kZeroPad2));
  }
  return QuoteExcerpt(text);
}

}  // namespace fieldstone::http
