#include "broker/http/gateway.h"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "broker/http/call.h"
#include "broker/http/console_files.h"
#include "broker/http/json_transcoder.h"
#include "broker/http/origin_guard.h"
#include "broker/http/routes.h"
#include "common/base/status_macros.h"
#include "common/rpc/auth/key_ring.h"

namespace fieldstone::http {
namespace {

using google::protobuf::Descriptor;

const char* GetContentType(std::string_view name) {
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

// Returns the response to a GET of `path`, or nothing if there is no such page.
std::optional<Response> FindPage(const std::string& path) {
  if (path == kApiRoot || path == absl::StrCat(kApiRoot, "/")) {
    return MakeResponse(kJsonType, FormatRoutesAsJson());
  }
  for (const EmbeddedFile& file : ConsoleFiles()) {
    if (path == "/" ? file.name == "index.html" : path == "/" + std::string(file.name)) {
      return MakeResponse(GetContentType(file.name), std::string(file.content));
    }
  }
  return std::nullopt;
}

Response MakeMethodNotAllowedResponse(const Request& request, const char* allowed) {
  Response response = MakeErrorResponse(absl::InvalidArgumentError(
      absl::StrCat(request.path, " takes ", allowed, ", not ", QuoteBytes(request.method))));
  response.status = 405;
  response.headers["Allow"] = allowed;
  return response;
}

absl::StatusOr<std::optional<std::chrono::nanoseconds>> ParseTimeout(const Request& request) {
  std::optional<std::chrono::nanoseconds> timeout;
  for (const auto& [name, value] : request.parameters) {
    if (name != "timeout") {
      return absl::InvalidArgumentError(
          absl::StrCat("the URL has the unknown parameter ", QuoteBytes(name),
                       ": only timeout goes there, and the request goes in the body, as JSON"));
    }
    absl::Duration time;
    const bool parsed =
        absl::ParseDuration(value, &time) || absl::ParseDuration(value + "s", &time);
    if (!parsed || time < absl::Milliseconds(1) || time > absl::Hours(24)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the timeout is ", QuoteBytes(value), ": give from 1ms to 24h, such as 2.5s or 250ms"));
    }
    timeout = absl::ToChronoNanoseconds(time);
  }
  return timeout;
}

// Returns the headers to forward as metadata. gRPC aborts on a value that is not printable.
rpc::Headers GetForwardedMetadata(const Request& request) {
  constexpr size_t kMaxValueBytes = 1024;
  rpc::Headers metadata;
  for (const char* const name : {"authorization", "traceparent", "tracestate"}) {
    const std::string_view value = request.header(name);
    if (!value.empty() && value.size() <= kMaxValueBytes &&
        std::ranges::all_of(value, absl::ascii_isprint)) {
      metadata.emplace(name, value);
    }
  }
  return metadata;
}

// Appends the call's next response as a line of JSON. Returns false at its end.
absl::StatusOr<bool> AppendNext(Call& call, const Descriptor& type, const DocumentForms& documents,
                                std::string& out) {
  ASSIGN_OR_RETURN(const std::optional<std::string> message, call.Next());
  if (message) RETURN_IF_ERROR(AppendJsonLine(*message, type, documents, out));
  return message.has_value();
}

class Gateway final : public Handler {
 public:
  Gateway(rpc::Server& server, std::vector<std::string> hosts,
          std::shared_ptr<const auth::KeyRing> keys)
      : channel_(server.InProcessChannel()),
        direct_calls_(server.GetDirectCalls()),
        hosts_(std::move(hosts)),
        keys_(std::move(keys)) {}

  // Answers everything but calls of the API.
  std::optional<Response> HandleHeaders(const Request& request) override {
    if (const absl::Status status = CheckOrigin(request, hosts_); !status.ok()) {
      return MakeErrorResponse(status);
    }
    // The console's files hold no data, and are where a person enters a key.
    if (keys_ && absl::StartsWithIgnoreCase(request.path, kApiRoot)) {
      const auto key = keys_->Identify(request.header("authorization"));
      if (!key.ok()) return MakeErrorResponse(key.status());
    }
    if (FindRoute(request.path) != nullptr) {
      if (request.method == "POST") return std::nullopt;
      return MakeMethodNotAllowedResponse(request, "POST");
    }
    if (std::optional<Response> page = FindPage(request.path)) {
      if (request.method == "GET" || request.method == "HEAD") return page;
      return MakeMethodNotAllowedResponse(request, "GET, HEAD");
    }
    return MakeErrorResponse(absl::NotFoundError(
        absl::StrCat("there is nothing at ", QuoteBytes(request.path), ": GET ", kApiRoot,
                     " lists the calls, such as POST ", GetRoutes().front().path)));
  }

  Response HandleRequest(Request request) override {
    absl::StatusOr<Response> response = ForwardCall(std::move(request));
    return response.ok() ? *std::move(response) : MakeErrorResponse(response.status());
  }

 private:
  absl::StatusOr<Response> ForwardCall(Request request) const {
    const Route& route = *FindRoute(request.path);
    if (const auto encoding = request.header("content-encoding");
        !encoding.empty() && encoding != "identity") {
      return absl::InvalidArgumentError("the body has a Content-Encoding: send it uncompressed");
    }
    Call::Options options{.rpc = route.rpc,
                          .metadata = GetForwardedMetadata(request),
                          .is_cancelled = std::move(request.is_cancelled)};
    ASSIGN_OR_RETURN(options.timeout, ParseTimeout(request));
    ASSIGN_OR_RETURN(Requests requests,
                     ParseRequests(std::exchange(request.body, {}), *route.method));
    options.requests = std::move(requests.messages);
    const DocumentForms& documents = requests.documents;
    const Descriptor& type = *route.method->output_type();
    if (!route.method->server_streaming() && !route.method->client_streaming()) {
      ASSIGN_OR_RETURN(const std::string response_bytes, CallUnary(std::move(options)));
      Response response = MakeResponse(kJsonType, "");
      RETURN_IF_ERROR(AppendJsonLine(response_bytes, type, documents, response.body));
      return response;
    }

    // Waits for the first response, so that a stream that fails immediately gets an HTTP error
    // status.
    const std::shared_ptr<Call> call = Call::Start(channel_, std::move(options));
    Response response = MakeResponse("application/x-ndjson", "");
    RETURN_IF_ERROR(AppendNext(*call, type, documents, response.body).status());
    response.read_next_chunk = [call, &type, documents](std::string& chunk) {
      const absl::StatusOr<bool> has_more = AppendNext(*call, type, documents, chunk);
      if (has_more.ok()) return *has_more ? Response::Stream::kContinues : Response::Stream::kEnded;
      chunk += FormatErrorJson(has_more.status());
      return Response::Stream::kAborted;
    };
    return response;
  }

  absl::StatusOr<std::string> CallUnary(Call::Options options) const {
    const auto direct = direct_calls_.find(options.rpc);
    if (direct == direct_calls_.end() || options.timeout)
      return Call::RunUnary(channel_, std::move(options));
    return direct->second(options.requests.front(), options.metadata);
  }

  const std::shared_ptr<grpc::Channel> channel_;
  const std::map<std::string, rpc::DirectCall> direct_calls_;
  const std::vector<std::string> hosts_;
  const std::shared_ptr<const auth::KeyRing> keys_;
};

}  // namespace

std::unique_ptr<Handler> MakeGateway(rpc::Server& server, std::vector<std::string> hosts,
                                     std::shared_ptr<const auth::KeyRing> keys) {
  return std::make_unique<Gateway>(server, std::move(hosts), std::move(keys));
}

}  // namespace fieldstone::http
