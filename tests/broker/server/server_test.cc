// The broker's and the shard's servers, as a gRPC client sees them.

#include <google/protobuf/empty.pb.h>
#include <grpcpp/channel.h>

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "broker/catalog/cluster.h"
#include "broker/server/broker_server.h"
#include "common/rpc/channel.h"
#include "common/rpc/status.h"
#include "fieldstone/v1/document.grpc.pb.h"
#include "fieldstone/v1/search.grpc.pb.h"
#include "gmock/gmock.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "gtest/gtest.h"
#include "tests/broker/fixtures/shard_proxy.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"
#include "tests/support/wait_until.h"

namespace fieldstone::broker {
namespace {

using absl::StatusCode;
using ::testing::HasSubstr;
using namespace std::chrono_literals;

// A broker's server, and a channel to it.
struct TestBrokerServer {
  explicit TestBrokerServer(Broker& broker, int event_loops = 1)
      : server(ValueOrDie(StartBrokerServer(
            broker,
            {.listen = "127.0.0.1:0", .event_loops = event_loops, .shutdown_grace = 200ms}))) {}

  absl::StatusOr<v1::SearchResponse> Search(const v1::SearchRequest& request,
                                            grpc::ClientContext& context) const {
    v1::SearchResponse response;
    const grpc::Status status =
        v1::SearchService::Stub(channel).Search(&context, request, &response);
    if (!status.ok()) return rpc::FromGrpc(status);
    return response;
  }

  std::unique_ptr<rpc::Server> server;
  std::shared_ptr<grpc::Channel> channel = rpc::MakeChannel(server->address());
};

// Asks the reflection service, without its generated code, to list the server's services.
std::string ListServices(const std::shared_ptr<grpc::Channel>& channel) {
  google::protobuf::Empty request;
  constexpr int kListServicesField = 7;
  request.GetReflection()->MutableUnknownFields(&request)->AddLengthDelimited(kListServicesField);
  const grpc::internal::RpcMethod method(
      "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
      grpc::internal::RpcMethod::BIDI_STREAMING);
  grpc::ClientContext context;
  const std::unique_ptr<grpc::ClientReaderWriter<google::protobuf::Empty, google::protobuf::Empty>>
      stream(grpc::internal::ClientReaderWriterFactory<
             google::protobuf::Empty, google::protobuf::Empty>::Create(channel.get(), method,
                                                                       &context));
  google::protobuf::Empty response;
  EXPECT_TRUE(stream->Write(request) && stream->WritesDone() && stream->Read(&response));
  EXPECT_TRUE(stream->Finish().ok());
  return response.SerializeAsString();
}

TEST(BrokerServerTest, ARequestThatDoesNotParseFailsItsCall) {
  TestCluster cluster(1, Transport::kInProcess);
  const TestBrokerServer server(cluster.broker());
  v1::DocumentService::Stub stub(server.channel);
  const auto unparsed = FailsWith(StatusCode::kInternal, "UTF-8");
  const std::string latin1 = "caf\xe9";

  grpc::ClientContext streaming;
  const auto stream = stub.StreamUpsertDocuments(&streaming);
  for (const std::string& id : {std::string("a"), latin1, std::string("c")}) {
    v1::StreamUpsertDocumentsRequest request;
    *request.mutable_batch() = MakeUpsertRequest({{id, "{}"}});
    stream->Write(request);
  }
  stream->WritesDone();
  v1::StreamUpsertDocumentsResponse answer;
  EXPECT_TRUE(stream->Read(&answer));
  EXPECT_FALSE(stream->Read(&answer));
  EXPECT_THAT(rpc::FromGrpc(stream->Finish()), unparsed);
  EXPECT_EQ(Dump(cluster.broker()), (Corpus{{"a", "{}"}}));

  grpc::ClientContext upserting;
  v1::UpsertDocumentsResponse response;
  EXPECT_THAT(rpc::FromGrpc(
                  stub.UpsertDocuments(&upserting, MakeUpsertRequest({{latin1, "{}"}}), &response)),
              unparsed);

  grpc::ClientContext dumping;
  v1::DumpDocumentsRequest dump;
  dump.set_collection(latin1);
  EXPECT_THAT(rpc::FromGrpc(stub.DumpDocuments(&dumping, dump)->Finish()), unparsed);
}

TEST(BrokerServerTest, BothKindsOfServerHaveHealthAndReflection) {
  TestCluster cluster(1, Transport::kRemote);
  const TestBrokerServer server(cluster.broker());
  const auto shard = rpc::MakeChannel(cluster.shard(0).address());
  for (const auto& [channel, service] : {std::pair(server.channel, "fieldstone.v1.SearchService"),
                                         std::pair(server.channel, "fieldstone.v1.DocumentService"),
                                         std::pair(shard, "fieldstone.shard.v1.ShardService")}) {
    grpc::ClientContext context;
    grpc::health::v1::HealthCheckRequest request;
    request.set_service(service);
    grpc::health::v1::HealthCheckResponse response;
    EXPECT_TRUE(grpc::health::v1::Health::Stub(channel).Check(&context, request, &response).ok());
    EXPECT_EQ(response.status(), grpc::health::v1::HealthCheckResponse::SERVING);
    EXPECT_THAT(ListServices(channel), HasSubstr(service));
  }
}

TEST(BrokerServerTest, ConcurrentCallersOnSeveralLoopsEachGetTheirOwnHits) {
  for (const Transport transport : {Transport::kInProcess, Transport::kRemote}) {
    TestCluster cluster(3, transport);
    Upsert(cluster.broker(), RandomText(1).Documents(500, 500));
    const TestBrokerServer server(cluster.broker(), /*event_loops=*/3);
    std::vector<std::jthread> callers;
    callers.reserve(8);
    for (uint32_t seed = 0; seed < 8; ++seed) {
      callers.emplace_back([&, seed] {
        RandomText random(seed);
        for (int i = 0; i < 50; ++i) {
          const v1::SearchRequest request = random.Query();
          grpc::ClientContext context;
          ASSERT_EQ(FormatHits(ValueOrDie(server.Search(request, context))),
                    FormatHits(cluster.broker(), request));
        }
      });
    }
  }
}

TEST(BrokerServerTest, AStreamOfUpsertsAnswersEachBatchAndEndsWithItsError) {
  TestCluster cluster(2, Transport::kRemote);
  const TestBrokerServer server(cluster.broker());
  grpc::ClientContext context;
  const auto stream = v1::DocumentService::Stub(server.channel).StreamUpsertDocuments(&context);
  v1::StreamUpsertDocumentsRequest request;
  for (const char* collection : {"", "", "bad name"}) {
    // Past gRPC's default limit on a message.
    const std::string json = R"({"blob":")" + std::string(5 << 20, 'x') + "\"}";
    *request.mutable_batch() = MakeUpsertRequest({{"a", json}}, collection);
    ASSERT_TRUE(stream->Write(request));
  }
  v1::StreamUpsertDocumentsResponse response;
  for (const bool existed : {false, true}) {
    ASSERT_TRUE(stream->Read(&response));
    EXPECT_EQ(response.batch().results(0).existed(), existed);
  }
  EXPECT_FALSE(stream->Read(&response));
  EXPECT_THAT(rpc::FromGrpc(stream->Finish()), FailsWith(StatusCode::kInvalidArgument, "bad name"));
}

// A served broker whose one shard never answers a search.
class HungShardTest : public testing::Test {
 protected:
  HungShardTest() { Upsert(cluster_.broker(), {}); }

  void RecordAndDropSteps(shard::v1::StreamSearchRequest& request) {
    for (const auto& step : request.steps()) {
      timeout_ms_ = step.timeout_ms();
      received_id_ = step.id();
    }
    for (const uint64_t id : request.cancelled()) cancelled_id_ = id;
    request.clear_steps();
  }

  // Returns once the search has reached the shard.
  std::future<absl::Status> StartSearch() {
    auto search = std::async(std::launch::async, [this] {
      return server_.Search(MakeSearchRequest("red"), context_).status();
    });
    EXPECT_TRUE(WaitUntil([this] { return received_id_ != 0; }));
    return search;
  }

  std::atomic<uint64_t> received_id_ = 0;
  std::atomic<uint64_t> cancelled_id_ = 0;
  std::atomic<uint32_t> timeout_ms_ = 0;
  TestCluster cluster_{1, Transport::kRemote};
  const std::unique_ptr<rpc::Server> proxy_ =
      StartShardProxy(cluster_.shard(0).address(),
                      {.steps = [this](auto& request) { RecordAndDropSteps(request); }});
  const std::unique_ptr<Broker> broker_ = MakeRemoteBroker({proxy_->address()});
  TestBrokerServer server_{*broker_};
  grpc::ClientContext context_;
};

TEST_F(HungShardTest, TheErrorNamesTheShardBeforeTheDeadline) {
  context_.set_deadline(std::chrono::system_clock::now() + 1s);
  EXPECT_THAT(server_.Search(MakeSearchRequest("red"), context_),
              FailsWith(StatusCode::kDeadlineExceeded, broker_->cluster().shards.name(0)));
}

TEST_F(HungShardTest, ASearchHasAThirtySecondTimeoutAndCanBeCancelled) {
  std::future<absl::Status> search = StartSearch();
  EXPECT_THAT(timeout_ms_.load(), testing::AllOf(testing::Gt(25'000U), testing::Le(30'000U)));
  EXPECT_EQ(cancelled_id_, 0U);
  context_.TryCancel();
  EXPECT_EQ(search.get().code(), StatusCode::kCancelled);
  EXPECT_TRUE(WaitUntil([this] { return cancelled_id_ == received_id_; }));
}

TEST_F(HungShardTest, ASearchFailsAsSoonAsTheShardGoesDown) {
  std::future<absl::Status> search = StartSearch();
  proxy_->Shutdown();
  EXPECT_THAT(search.get(), FailsWith(StatusCode::kUnavailable, broker_->cluster().shards.name(0)));
}

TEST_F(HungShardTest, ShutdownDoesNotWaitForIt) {
  std::future<absl::Status> search = StartSearch();
  const Deadline start = Clock::now();
  server_.server->Shutdown();
  EXPECT_LT(Clock::now() - start, 10s);
  EXPECT_FALSE(search.get().ok());
}

}  // namespace
}  // namespace fieldstone::broker
