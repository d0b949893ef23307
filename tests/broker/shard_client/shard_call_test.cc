// The generic call path: the method table, its transports, and error reasons across them.

#include <google/protobuf/descriptor.h>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "broker/shard_client/remote/remote_shard.h"
#include "broker/shard_client/remote/rpc_errors.h"
#include "broker/shard_client/replicas/replica_set.h"
#include "common/base/error_reason.h"
#include "common/rpc/status.h"
#include "common/shard_api/shard_methods.h"
#include "common/shard_api/wire_conversion.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "shard/server/local_shard.h"
#include "tests/broker/fixtures/test_cluster.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::broker {
namespace {

Deadline MakeCallDeadline() { return Clock::now() + std::chrono::seconds(20); }

TEST(ShardMethodsTest, TableListsEveryUnaryMethodOfTheService) {
#define FIELDSTONE_METHOD(Name, routing) #Name,
  const std::vector<std::string> listed = {FIELDSTONE_SHARD_METHODS(FIELDSTONE_METHOD)};
#undef FIELDSTONE_METHOD
  const google::protobuf::ServiceDescriptor& service =
      *shard::v1::Target::descriptor()->file()->FindServiceByName("ShardService");
  std::vector<std::string> declared;
  for (int i = 0; i < service.method_count(); ++i) {
    const google::protobuf::MethodDescriptor& method = *service.method(i);
    if (!method.client_streaming() && !method.server_streaming()) declared.push_back(method.name());
  }
  EXPECT_THAT(listed, testing::UnorderedElementsAreArray(declared));
}

TEST(ShardMethodsTest, DispatchPassesTheRequestWithoutCopyingIt) {
  const shard::v1::GetRequest request;
  shard::v1::GetResponse response;
  const void* received = nullptr;
  const auto handler = [&]<typename Request>(const Request& typed_request) {
    received = &typed_request;
    return absl::StatusOr<ShardResponse<Request>>(ShardResponse<Request>());
  };
  EXPECT_OK(ShardCall(request, response).Dispatch(handler));
  EXPECT_EQ(received, &request);
}

TEST(ShardCallTest, LocalAndRemoteClientsReturnTheSameResponsesAndReasons) {
  TestShard server;
  const uint64_t uid = server.shard().Describe().shard_uid();
  shard::v1::GetRequest misdirected;
  misdirected.mutable_target()->set_shard_uid(uid + 1);
  for (const std::unique_ptr<ShardClient>& client :
       {shard::MakeLocalShard(server.shard(), "local"), MakeRemoteShard(server.address())}) {
    SCOPED_TRACE(client->location());
    EXPECT_EQ(
        ValueOrDie(client->Call(shard::v1::DescribeRequest(), MakeCallDeadline())).shard_uid(),
        uid);
    EXPECT_EQ(GetReasonName(client->Call(misdirected, MakeCallDeadline()).status()), "WRONG_SHARD");
  }
}

TEST(ShardCallTest, RemoteClientFollowsSetAddresses) {
  TestShard first;
  TestShard second;
  const std::unique_ptr<ShardClient> client = MakeRemoteShard("");
  const auto describe = [&] {
    return client->Call(shard::v1::DescribeRequest(), MakeCallDeadline());
  };
  EXPECT_THAT(describe(), FailsWith(absl::StatusCode::kUnavailable, "no address"));
  for (TestShard* const server : {&first, &second}) {
    client->SetAddresses({server->address()});
    EXPECT_EQ(ValueOrDie(describe()).shard_uid(), server->shard().Describe().shard_uid());
  }
  client->SetAddresses({});
  EXPECT_THAT(describe(), FailsWith(absl::StatusCode::kUnavailable, "no address"));
  EXPECT_THAT(client->ListCopies(), testing::IsEmpty());
}

TEST(ShardCallTest, ReplicaSetRejectsAMethodThatIsNotRouted) {
  EXPECT_THAT(
      MakeReplicaSet(0, {})->Call(shard::v1::AcquireLeadershipRequest(), MakeCallDeadline()),
      FailsWith(absl::StatusCode::kUnimplemented, "AcquireLeadershipRequest"));
}

TEST(ErrorReasonTransportTest, ReasonSurvivesAPackedStepError) {
  const absl::Status error = MakeErrorWithReason(ErrorReason::kAnalyzerMismatch, "cause");
  v1::Error packed;
  PackError(error, packed);
  EXPECT_EQ(UnpackError(packed), error);
}

TEST(ErrorReasonTransportTest, ReasonSurvivesTheTranslationOfUnavailable) {
  const absl::Status error = MakeErrorWithReason(ErrorReason::kNotTheWriter, "cause");
  const absl::Status translated = TranslateRpcStatus(rpc::ToGrpc(error));
  EXPECT_TRUE(HasReason(translated, ErrorReason::kNotTheWriter));
  EXPECT_EQ(UnwrapNoResponseError(translated), error);
}

}  // namespace
}  // namespace fieldstone::broker
