#include "broker/http/server.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>

#include <atomic>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "broker/http/connection_table.h"
#include "broker/http/tls_sessions.h"
#include "common/base/error_reason.h"
#include "common/base/limits.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"
#include "common/rpc/listen_address.h"

namespace fieldstone::http {
namespace {

constexpr unsigned kMaxConnections = 1024;
// The library's limit also counts the connections that have been disconnected and not yet closed.
constexpr unsigned kMaxOpenSockets = kMaxConnections + 512;
// Holds a request's head, which it thereby limits, and buffers its body.
constexpr size_t kConnectionBufferBytes = size_t{64} << 10;
// Many clients read no response until they have sent the whole request, so a discarded body is
// still read, up to this size.
constexpr size_t kMaxDiscardedBytes = 4 * kMaxRequestBytes;
// Time for cancelled calls to send their error during shutdown.
constexpr std::chrono::milliseconds kCancellationGrace(500);

constexpr std::pair<const char*, const char*> kSecurityHeaders[] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

Response MakeBodyTooLargeResponse() {
  return MakeErrorResponse(RequestTooLargeError(
      absl::StrCat("the body is larger than ", kMaxRequestBytes >> 20, " MiB")));
}

std::map<std::string, std::string> GetConnectionValues(MHD_Connection* connection,
                                                       MHD_ValueKind kind) {
  std::map<std::string, std::string> values;
  const auto add = [](void* to, MHD_ValueKind /*kind*/, const char* name, const char* value) {
    const auto [entry, added] =
        static_cast<decltype(values)*>(to)->try_emplace(absl::AsciiStrToLower(name));
    absl::StrAppend(&entry->second, added ? "" : ", ", value != nullptr ? value : "");
    return MHD_YES;
  };
  MHD_get_connection_values(connection, kind, add, &values);
  return values;
}

int GetSocket(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

// Runs `work` with the connection's timeouts off: the server's own slowness must not count.
template <typename Work>
auto RunWithoutTimeout(ConnectionTable& connections, MHD_Connection* connection, const Work& work) {
  const unsigned seconds =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_TIMEOUT)
          ->connection_timeout;
  MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
  connections.StopWaiting(GetSocket(connection));
  const absl::Cleanup restore = [&] {
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
  };
  return work();
}

// Feeds a streamed body to libmicrohttpd, in reads of the size that it requests.
class StreamedBody {
 public:
  static MHD_Response* Wrap(ConnectionTable& connections, MHD_Connection* connection,
                            Response& response) {
    return MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, kConnectionBufferBytes,
        [](void* self, uint64_t /*position*/, char* out, size_t capacity) {
          return static_cast<StreamedBody*>(self)->Read(out, capacity);
        },
        new StreamedBody(connections, connection, response),
        [](void* self) { delete static_cast<StreamedBody*>(self); });
  }

 private:
  using enum Response::Stream;

  StreamedBody(ConnectionTable& connections, MHD_Connection* connection, Response& response)
      : connections_(connections),
        connection_(connection),
        chunk_(std::move(response.body)),
        read_next_chunk_(std::move(response.read_next_chunk)) {}

  ssize_t Read(char* out, size_t capacity) {
    while (sent_ == chunk_.size()) {
      if (state_ == kEnded) return MHD_CONTENT_READER_END_OF_STREAM;
      if (state_ == kAborted) return MHD_CONTENT_READER_END_WITH_ERROR;
      chunk_.clear();
      sent_ = 0;
      state_ =
          RunWithoutTimeout(connections_, connection_, [this] { return read_next_chunk_(chunk_); });
      connections_.StartWaiting(GetSocket(connection_), chunk_.size());
    }
    const size_t size = chunk_.copy(out, capacity, sent_);
    sent_ += size;
    return static_cast<ssize_t>(size);
  }

  ConnectionTable& connections_;
  MHD_Connection* connection_;
  std::string chunk_;
  size_t sent_ = 0;
  std::function<Response::Stream(std::string&)> read_next_chunk_;
  Response::Stream state_ = kContinues;
};

MHD_Result SendResponse(ConnectionTable& connections, MHD_Connection* connection,
                        Response response) {
  connections.StartWaiting(GetSocket(connection), response.body.size());
  MHD_Response* const mhd_response =
      response.read_next_chunk
          ? StreamedBody::Wrap(connections, connection, response)
          : MHD_create_response_from_buffer(response.body.size(), response.body.data(),
                                            MHD_RESPMEM_MUST_COPY);
  if (mhd_response == nullptr) return MHD_NO;
  for (const auto& [name, value] : kSecurityHeaders) {
    MHD_add_response_header(mhd_response, name, value);
  }
  for (const auto& [name, value] : response.headers) {
    MHD_add_response_header(mhd_response, name.c_str(), value.c_str());
  }
  const MHD_Result result = MHD_queue_response(connection, response.status, mhd_response);
  MHD_destroy_response(mhd_response);
  return result;
}

// A request from its head until its response has been sent.
struct Exchange {
  Request request;
  size_t body_bytes = 0;
  // Set once the response no longer depends on the body.
  std::optional<Response> early_response;
};

class HttpServer final : public rpc::Server {
 public:
  HttpServer(std::unique_ptr<Handler> handler, ServerOptions options)
      : handler_(std::move(handler)), options_(std::move(options)) {}
  ~HttpServer() override { Shutdown(); }

  absl::Status Start() {
    RETURN_IF_ERROR(CheckCanListen(options_));
    if (options_.tls) tls_.emplace(options_.tls);
    ASSIGN_OR_RETURN(const auto address,
                     rpc::ListenAddress::Resolve(options_.listen, options_.allow_remote_access));
    host_ = address.host();
    for (const auto& endpoint : address.endpoints()) {
      if (daemon_ == nullptr) Listen(endpoint.address);
    }
    if (daemon_ == nullptr) {
      return absl::FailedPreconditionError(absl::StrCat(
          "cannot listen on ", options_.listen, ": choose another port with ", options_.flag));
    }
    port_ = MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
    return absl::OkStatus();
  }

  int port() const override { return port_; }
  std::string address() const override { return absl::StrCat(host_, ":", port_); }

  void Shutdown() override {
    if (stopping_.exchange(true) || daemon_ == nullptr) return;
    WaitForExchanges(options_.shutdown_grace);
    cancelling_ = true;
    WaitForExchanges(kCancellationGrace);
    MHD_stop_daemon(daemon_);
    handler_.reset();
  }

 private:
  void Listen(const sockaddr_storage& address) {
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                           MHD_USE_ITC | (address.ss_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0) |
                           (tls_ ? MHD_USE_TLS : 0);
    // Zeros are an empty list.
    auto tls_options = tls_ ? tls_->GetMhdOptions() : decltype(tls_->GetMhdOptions()){};
    // sockaddr_in and sockaddr_in6 have the port at the same offset.
    const uint16_t port = ntohs(reinterpret_cast<const sockaddr_in*>(&address)->sin_port);
    daemon_ = MHD_start_daemon(
        flags, port, nullptr, nullptr, OnInput, this,      //
        MHD_OPTION_SOCK_ADDR, &address,                    //
        MHD_OPTION_ARRAY, tls_options.data(),              //
        MHD_OPTION_NOTIFY_COMPLETED, OnEnd, this,          //
        MHD_OPTION_NOTIFY_CONNECTION, OnConnection, this,  //
        MHD_OPTION_CONNECTION_LIMIT, kMaxOpenSockets,      //
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBufferBytes, MHD_OPTION_CONNECTION_TIMEOUT,
        static_cast<unsigned>(options_.idle_timeout.count()), MHD_OPTION_END);
  }

  // The library closes a socket only after this notification.
  static void OnConnection(void* self, MHD_Connection* connection, void** state,
                           MHD_ConnectionNotificationCode event) {
    auto& server = *static_cast<HttpServer*>(self);
    if (server.tls_) server.tls_->OnConnection(connection, state, event);
    ConnectionTable& connections = server.connections_;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
      connections.Add(GetSocket(connection));
    } else {
      connections.Remove(GetSocket(connection));
    }
  }

  // Called for a request's head, then for each piece of its body, and then once more.
  static MHD_Result OnInput(void* self, MHD_Connection* connection, const char* path,
                            const char* method, const char* /*version*/, const char* chunk,
                            size_t* chunk_size, void** state) {
    auto& server = *static_cast<HttpServer*>(self);
    if (*state == nullptr) {
      auto* const exchange = new Exchange{.request = {.method = method, .path = path}};
      *state = exchange;
      return server.BeginExchange(connection, *exchange);
    }
    auto& exchange = *static_cast<Exchange*>(*state);
    ConnectionTable& connections = server.connections_;
    if (*chunk_size > 0) {
      connections.RecordProgress(GetSocket(connection), *chunk_size);
      return ReceiveChunk({chunk, std::exchange(*chunk_size, 0)}, exchange);
    }
    if (exchange.early_response)
      return SendResponse(connections, connection, *std::move(exchange.early_response));
    return SendResponse(connections, connection, RunWithoutTimeout(connections, connection, [&] {
                          return server.handler_->HandleRequest(std::move(exchange.request));
                        }));
  }

  static void OnEnd(void* self, MHD_Connection* connection, void** state,
                    MHD_RequestTerminationCode /*cause*/) {
    if (*state == nullptr) return;
    delete static_cast<Exchange*>(std::exchange(*state, nullptr));
    auto& server = *static_cast<HttpServer*>(self);
    server.connections_.StartWaiting(GetSocket(connection), 0);
    server.UpdateExchangeCount(-1);
  }

  MHD_Result BeginExchange(MHD_Connection* connection, Exchange& exchange) {
    UpdateExchangeCount(1);
    const int socket = GetSocket(connection);
    connections_.StartWaiting(socket, 0);
    Request& request = exchange.request;
    request.headers = GetConnectionValues(connection, MHD_HEADER_KIND);
    request.parameters = GetConnectionValues(connection, MHD_GET_ARGUMENT_KIND);
    request.is_cancelled = [this, socket] {
      pollfd hang_up{.fd = socket, .events = POLLRDHUP};
      return cancelling_ || poll(&hang_up, 1, 0) > 0;
    };

    size_t length = 0;
    if (!absl::SimpleAtoi(std::string(request.header("content-length")), &length)) length = 0;
    if (stopping_) {
      exchange.early_response = MakeErrorResponse(absl::UnavailableError("the server is stopping"));
      exchange.early_response->headers["Connection"] = "close";
    } else {
      exchange.early_response = handler_->HandleHeaders(request);
    }
    if (!exchange.early_response && length > kMaxRequestBytes)
      exchange.early_response = MakeBodyTooLargeResponse();

    // The library closes a connection that is answered this early, so the unread body is never
    // taken for another request.
    if (exchange.early_response &&
        (request.headers.contains("expect") || length > kMaxDiscardedBytes)) {
      return SendResponse(connections_, connection, *std::move(exchange.early_response));
    }
    return MHD_YES;
  }

  static MHD_Result ReceiveChunk(std::string_view chunk, Exchange& exchange) {
    exchange.body_bytes += chunk.size();
    if (!exchange.early_response && exchange.body_bytes > kMaxRequestBytes) {
      exchange.early_response = MakeBodyTooLargeResponse();
      std::string().swap(exchange.request.body);
    }
    if (!exchange.early_response) exchange.request.body += chunk;
    return exchange.body_bytes <= kMaxDiscardedBytes ? MHD_YES : MHD_NO;
  }

  void UpdateExchangeCount(int change) {
    const MutexLock lock(mutex_);
    exchange_count_ += change;
    if (exchange_count_ == 0) idle_.NotifyAll();
  }

  void WaitForExchanges(std::chrono::milliseconds timeout) {
    const MutexLock lock(mutex_);
    idle_.WaitUntil(mutex_, Clock::now() + timeout, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return exchange_count_ == 0;
    });
  }

  std::unique_ptr<Handler> handler_;
  const ServerOptions options_;
  ConnectionTable connections_{kMaxConnections, options_.idle_timeout};
  std::string host_;
  int port_ = 0;
  std::optional<TlsSessions> tls_;
  MHD_Daemon* daemon_ = nullptr;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> cancelling_ = false;

  Mutex mutex_;
  ConditionVariable idle_;
  int exchange_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

absl::Status CheckCanListen(const ServerOptions& options) {
  const auto address = rpc::ListenAddress::Resolve(options.listen, options.allow_remote_access);
  const absl::Status status = address.ok() ? address->CheckBindable() : address.status();
  return WithMessage(status, absl::StrReplaceAll(status.message(), {{"--listen", options.flag}}));
}

absl::StatusOr<std::unique_ptr<rpc::Server>> StartServer(std::unique_ptr<Handler> handler,
                                                         const ServerOptions& options) {
  auto server = std::make_unique<HttpServer>(std::move(handler), options);
  RETURN_IF_ERROR(server->Start());
  return server;
}

}  // namespace fieldstone::http
