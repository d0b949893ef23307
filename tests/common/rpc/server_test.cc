#include <grpcpp/channel.h>

#include <chrono>
#include <future>
#include <memory>
#include <string>

#include "common/rpc/application.h"
#include "common/rpc/channel.h"
#include "common/rpc/status.h"
#include "fieldstone/v1/status.grpc.pb.h"
#include "gmock/gmock.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::rpc {
namespace {

using absl::StatusCode;
using grpc::health::v1::Health;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using namespace std::chrono_literals;

// Its one method blocks until `release` is set.
class BlockingApplication final : public Application, v1::StatusService::Service {
 public:
  std::vector<NamedService> GetServices() override {
    return {{.name = "blocker", .service = this}};
  }
  int GetMaxRequestBytes() const override { return -1; }
  void Accept(std::span<const ServerLoop> /*loops*/) override {}
  void Interrupt() override {
    interrupted = true;
    if (blocked_until_interrupted) release.set_value();
  }

  grpc::Status GetStatus(grpc::ServerContext* /*context*/, const v1::GetStatusRequest* /*request*/,
                         v1::GetStatusResponse* /*response*/) override {
    entered.set_value();
    released_.wait();
    return grpc::Status::OK;
  }

  std::promise<void> entered;
  std::promise<void> release;
  bool blocked_until_interrupted = false;
  bool interrupted = false;

 private:
  std::future<void> released_ = release.get_future();
};

class ServerTest : public testing::Test {
 protected:
  void Start(std::chrono::milliseconds grace = 60s) {
    auto application = std::make_unique<BlockingApplication>();
    application_ = application.get();
    server_ = ValueOrDie(
        StartServer(std::move(application), {.listen = "127.0.0.1:0", .shutdown_grace = grace}));
    channel_ = MakeChannel(server_->address());
  }

  // Returns once the call is in its handler.
  std::future<absl::Status> StartBlockedCall() {
    std::future<void> entered = application_->entered.get_future();
    auto call = std::async(std::launch::async, [this] {
      grpc::ClientContext context;
      v1::GetStatusResponse response;
      return FromGrpc(v1::StatusService::Stub(channel_).GetStatus(&context, {}, &response));
    });
    entered.wait();
    return call;
  }

  absl::StatusOr<HealthCheckResponse::ServingStatus> CheckHealth(const std::string& service) {
    grpc::ClientContext context;
    HealthCheckRequest request;
    request.set_service(service);
    HealthCheckResponse response;
    absl::Status status = FromGrpc(Health::Stub(channel_).Check(&context, request, &response));
    if (!status.ok()) return status;
    return response.status();
  }

  BlockingApplication* application_ = nullptr;
  std::unique_ptr<Server> server_;
  std::shared_ptr<grpc::Channel> channel_;
};

TEST_F(ServerTest, ReportsItsHealthAndThatOfItsServices) {
  Start();
  EXPECT_EQ(ValueOrDie(CheckHealth("")), HealthCheckResponse::SERVING);
  EXPECT_EQ(ValueOrDie(CheckHealth("blocker")), HealthCheckResponse::SERVING);
  EXPECT_THAT(CheckHealth("other"), FailsWith(StatusCode::kNotFound, "no such service"));
}

TEST_F(ServerTest, AWatchLearnsOfTheShutdownAndDoesNotDelayIt) {
  Start();
  grpc::ClientContext context;
  const auto watch = Health::Stub(channel_).Watch(&context, {});
  HealthCheckResponse response;
  ASSERT_TRUE(watch->Read(&response));
  EXPECT_EQ(response.status(), HealthCheckResponse::SERVING);

  server_->Shutdown();
  EXPECT_FALSE(application_->interrupted);
  ASSERT_TRUE(watch->Read(&response));
  EXPECT_EQ(response.status(), HealthCheckResponse::NOT_SERVING);
  EXPECT_FALSE(watch->Read(&response));
  EXPECT_EQ(watch->Finish().error_code(), grpc::StatusCode::UNAVAILABLE);
}

TEST_F(ServerTest, ShutdownLetsACallFinishWithinTheGracePeriod) {
  Start();
  std::future<absl::Status> call = StartBlockedCall();
  std::future<void> shutdown = std::async(std::launch::async, [this] { server_->Shutdown(); });
  EXPECT_EQ(shutdown.wait_for(50ms), std::future_status::timeout);
  application_->release.set_value();
  EXPECT_OK(call.get());
  shutdown.get();
  EXPECT_FALSE(application_->interrupted);
}

TEST_F(ServerTest, ShutdownInterruptsACallThatExceedsTheGracePeriod) {
  Start(50ms);
  application_->blocked_until_interrupted = true;
  const std::future<absl::Status> call = StartBlockedCall();
  server_->Shutdown();
  call.wait();
  EXPECT_TRUE(application_->interrupted);
}

TEST_F(ServerTest, APortInUseIsRefusedQuietlyUntilItIsFree) {
  Start();
  const ServerOptions same_port{.listen = server_->address()};
  testing::internal::CaptureStderr();
  EXPECT_THAT(StartServer(std::make_unique<BlockingApplication>(), same_port),
              FailsWith(StatusCode::kFailedPrecondition, "already in use"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");

  server_->Shutdown();
  EXPECT_OK(StartServer(std::make_unique<BlockingApplication>(), same_port));
}

}  // namespace
}  // namespace fieldstone::rpc
