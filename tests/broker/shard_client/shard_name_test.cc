// Shards whose addresses change, through DNS or SetAddresses().

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "broker/shard_client/remote/shard_link.h"
#include "common/rpc/application.h"
#include "fieldstone/shard/v1/shard.grpc.pb.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

// A DNS server on loopback that gives every name the one address 127.0.0.`host`, or none for 0.
class NameServer {
 public:
  NameServer() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), size), 0);
    getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size);
    port_ = ntohs(address.sin_port);
    thread_ = std::thread([this] {
      while (ServeQuery()) {
      }
    });
  }
  ~NameServer() {
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }

  // A name with `port`, in the form that has gRPC ask this server.
  std::string Address(int port) const {
    return absl::StrCat("dns://127.0.0.1:", port_, "/shard.test.:", port);
  }

  std::atomic<char> host = 0;
  // The number of queries for an IPv4 address.
  std::atomic<int> query_count = 0;

 private:
  bool ServeQuery() {
    std::string message(512, '\0');
    sockaddr_in caller{};
    socklen_t size = sizeof(caller);
    const ssize_t length = recvfrom(socket_, message.data(), message.size(), 0,
                                    reinterpret_cast<sockaddr*>(&caller), &size);
    if (length <= 0) return false;
    // The header, and the question: a name, its type and its class. See RFC 1035, section 4.1.
    message.resize(message.find('\0', 12) + 5);
    const char last = host;
    const bool for_ipv4 = message.ends_with("\0\1\0\1"s);
    if (for_ipv4) ++query_count;
    const bool has_answer = last != 0 && for_ipv4;
    message.replace(2, 10, {'\x81', last == 0 ? '\x83' : '\x80', 0, 1, 0, has_answer, 0, 0, 0, 0});
    if (has_answer) message += "\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0"s + last;
    sendto(socket_, message.data(), message.size(), 0, reinterpret_cast<sockaddr*>(&caller), size);
    return true;
  }

  const int socket_ = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  int port_ = 0;
  std::thread thread_;
};

class EmptyShard final : public rpc::Application, shard::v1::ShardService::Service {
 public:
  std::vector<NamedService> GetServices() override { return {{.name = "shard", .service = this}}; }
  int GetMaxRequestBytes() const override { return -1; }
  void Accept(std::span<const rpc::ServerLoop> /*loops*/) override {}
  void Interrupt() override {}
  grpc::Status GetShardStats(grpc::ServerContext* /*context*/,
                             const shard::v1::GetShardStatsRequest* /*request*/,
                             shard::v1::GetShardStatsResponse* /*response*/) override {
    return grpc::Status::OK;
  }
};

class ShardNameTest : public testing::Test {
 protected:
  ShardNameTest() {
    EXPECT_TRUE(WaitUntil([this] { return IsReachable(); }));
  }

  std::unique_ptr<rpc::Server> StartAt(char host, int port) {
    auto server = ValueOrDie(rpc::StartServer(
        std::make_unique<EmptyShard>(), {.listen = absl::StrCat("127.0.0.", host + 0, ":", port)}));
    name_server_.host = host;
    return server;
  }

  bool IsReachable() {
    return link_.Call(shard::v1::GetShardStatsRequest(), {Clock::now() + 1s}).ok();
  }

  NameServer name_server_;
  std::unique_ptr<rpc::Server> server_ = StartAt(2, 0);
  const int port_ = server_->port();
  ShardLink link_{name_server_.Address(port_)};
};

TEST_F(ShardNameTest, AShardIsFoundAtItsNewAddress) {
  server_.reset();
  ASSERT_FALSE(IsReachable());
  server_ = StartAt(3, port_);
  EXPECT_TRUE(WaitUntil([this] { return IsReachable(); }));
}

TEST_F(ShardNameTest, UnresolvedNameIsRetriedWithoutBackoff) {
  server_.reset();
  name_server_.host = 0;
  // With its own backoff, gRPC would send at most five queries in these ten seconds.
  const int before = name_server_.query_count;
  EXPECT_TRUE(WaitUntil([&] { return !IsReachable() && name_server_.query_count >= before + 7; }));
  server_ = StartAt(3, port_);
  EXPECT_TRUE(WaitUntil([this] { return IsReachable(); }));
}

TEST_F(ShardNameTest, ReresolutionReplacesAWorkingConnection) {
  const auto old_connection = link_.endpoint()->GetConnection();
  const std::unique_ptr<rpc::Server> moved = StartAt(3, port_);
  link_.endpoint()->RequestReresolution();
  EXPECT_TRUE(WaitUntil([&] { return IsReachable() && old_connection->replaced; }));
  server_.reset();
  EXPECT_TRUE(IsReachable());
}

}  // namespace
}  // namespace fieldstone::broker
