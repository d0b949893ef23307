// Timing and lifetimes. tests/web has the API itself, against the real program.
#include "broker/http/server.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::http {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;

constexpr char kRequest[] = "POST / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";

class Connection {
 public:
  Connection(const rpc::Server& server, std::string_view text) {
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(server.port()),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
    EXPECT_EQ(write(socket_, text.data(), text.size()), std::ssize(text));
  }
  ~Connection() { close(socket_); }

  // Returns false once the server has closed the connection.
  bool Send(std::string_view text) const {
    return send(socket_, text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
  }

  // Returns once the server has closed the connection.
  std::string ReadAll() const {
    std::string text;
    char buffer[4096];
    for (ssize_t size = 0; (size = read(socket_, buffer, sizeof(buffer))) > 0;) {
      text.append(buffer, size);
    }
    return text;
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

class FunctionHandler final : public Handler {
 public:
  explicit FunctionHandler(std::function<Response(const Request&)> handle)
      : handle_(std::move(handle)) {}
  std::optional<Response> HandleHeaders(const Request& /*request*/) override {
    return std::nullopt;
  }
  Response HandleRequest(Request request) override { return handle_(request); }

 private:
  std::function<Response(const Request&)> handle_;
};

std::unique_ptr<rpc::Server> StartTestServer(ServerOptions options,
                                             std::function<Response(const Request&)> handle) {
  options.listen = "127.0.0.1:0";
  return ValueOrDie(StartServer(std::make_unique<FunctionHandler>(std::move(handle)), options));
}

TEST(HttpServerTest, TimesOutAnIdleClientButNotASlowHandler) {
  const auto server = StartTestServer({.idle_timeout = 1s}, [](const Request&) {
    std::this_thread::sleep_for(1200ms);
    return Response{.body = "first", .read_next_chunk = [](std::string& chunk) {
                      std::this_thread::sleep_for(1200ms);
                      chunk = "last";
                      return Response::Stream::kEnded;
                    }};
  });
  const Connection silent(*server, "POST / HT");
  EXPECT_THAT(Connection(*server, kRequest).ReadAll(), EndsWith("first\r\n4\r\nlast\r\n0\r\n\r\n"));
  EXPECT_EQ(silent.ReadAll(), "");
}

TEST(HttpServerTest, DisconnectsACallerThatSendsItsRequestOneByteAtATime) {
  const auto server =
      StartTestServer({.idle_timeout = 1s}, [](const Request&) { return Response(); });
  const Connection in_head(*server, "POST / HTTP/1.1\r\nHost: ");
  const Connection in_body(*server, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9999\r\n\r\n");
  bool head_is_open = true;
  bool body_is_open = true;
  EXPECT_TRUE(WaitUntil([&] {
    std::this_thread::sleep_for(100ms);
    head_is_open = in_head.Send("a");
    body_is_open = in_body.Send("a");
    return !head_is_open && !body_is_open;
  }));
}

TEST(HttpServerTest, ReceivesASteadyUploadThatExceedsTheIdleTimeout) {
  const auto server = StartTestServer({.idle_timeout = 2s}, [](const Request& request) {
    return Response{.body = std::to_string(request.body.size())};
  });
  const Connection caller(
      *server, "POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: 80000\r\n\r\n");
  for (int i = 0; i < 40; ++i) {
    std::this_thread::sleep_for(100ms);
    ASSERT_TRUE(caller.Send(std::string(2000, 'a')));
  }
  EXPECT_THAT(caller.ReadAll(), EndsWith("80000"));
}

TEST(HttpServerTest, NotifiesTheHandlerWhenTheClientDisconnects) {
  std::promise<bool> initially_cancelled;
  std::promise<bool> finally_cancelled;
  const auto server = StartTestServer({}, [&](const Request& request) {
    initially_cancelled.set_value(request.is_cancelled());
    finally_cancelled.set_value(WaitUntil(request.is_cancelled));
    return Response();
  });
  {
    const Connection caller(*server, kRequest);
    EXPECT_FALSE(initially_cancelled.get_future().get());
  }
  EXPECT_TRUE(finally_cancelled.get_future().get());
}

TEST(HttpServerTest, ShutdownFinishesCallsRefusesNewOnesAndDoesNotWaitForIdleConnections) {
  std::promise<void> begun;
  std::atomic<bool> first = true;
  std::atomic<bool> released = false;
  const auto server =
      StartTestServer({.shutdown_grace = 1h, .idle_timeout = 1h}, [&](const Request&) {
        if (first.exchange(false)) {
          begun.set_value();
          WaitUntil([&] { return released.load(); });
        }
        return Response{.body = "done"};
      });
  const Connection idle(*server, "");
  const Connection busy(*server, kRequest);
  begun.get_future().wait();

  const std::jthread stopper([&] { server->Shutdown(); });
  EXPECT_TRUE(WaitUntil(
      [&] { return Connection(*server, kRequest).ReadAll().starts_with("HTTP/1.1 503"); }));
  released = true;
  EXPECT_THAT(busy.ReadAll(), EndsWith("done"));
  EXPECT_EQ(idle.ReadAll(), "");
}

TEST(HttpServerTest, ShutdownCancelsCallsThatExceedTheGracePeriod) {
  std::promise<void> begun;
  const auto server = StartTestServer({.shutdown_grace = 10ms}, [&](const Request& request) {
    begun.set_value();
    return Response{.body = WaitUntil(request.is_cancelled) ? "abandoned" : "forgotten"};
  });
  const Connection caller(*server, kRequest);
  begun.get_future().wait();
  server->Shutdown();
  EXPECT_THAT(caller.ReadAll(), HasSubstr("abandoned"));
}

}  // namespace
}  // namespace fieldstone::http
