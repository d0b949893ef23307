#include <atomic>
#include <cerrno>
#include <filesystem>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/shard/fixtures/fault_injection_env.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/shard/fixtures/workload.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"
#include "tests/support/wait_until.h"

namespace fieldstone::faults {
namespace {

using shard::FaultInjectionEnv;
using ::testing::ElementsAre;

class CatalogFaultTest : public testing::Test {
 protected:
  CatalogFaultTest() {
    shard_.Write({{"heron", R"({"title": "Grey heron"})"}});
    shard_.Refresh();
  }

  shard::ShardOptions MakeOptions() const {
    shard::ShardOptions options = shard::TestShard::GetManualOptions();
    options.env = disk_.env();
    return options;
  }

  shard::v1::StoreCatalogRequest MakeNextCatalog() {
    shard::v1::StoreCatalogRequest request;
    *request.mutable_catalog() = shard_.shard().Describe().catalog();
    request.mutable_catalog()->set_revision(request.catalog().revision() + 1);
    return request;
  }

  void ClearFaultAndWrite() {
    broken_ = false;
    shard::v1::WriteRequest request;
    *request.mutable_target() = shard_.target();
    shard::v1::Mutation& mutation = *request.add_mutations();
    mutation.set_id("egret");
    mutation.set_json(R"({"title": "Little egret", "body": "A white heron"})");
    ASSERT_TRUE(WaitUntil([&] { return shard_.shard().Write(request).ok(); }));
  }

  std::atomic<bool> broken_ = false;
  TempDirectory directory_;
  // Only syncs fail, so the bytes reach the file and a restart may find a write that was rejected.
  FaultInjectionEnv disk_{
      [this](FaultInjectionEnv::FileOperation operation, const std::filesystem::path& /*path*/) {
        return broken_ && operation == FaultInjectionEnv::FileOperation::kSync ? ENOSPC : 0;
      }};
  shard::TestShard shard_{directory_.path(), MakeOptions()};
};

TEST_F(CatalogFaultTest, AFailedDeletionLeavesTheCollectionIntact) {
  shard::v1::StoreCatalogRequest deletion = MakeNextCatalog();
  deletion.set_exclusive(true);
  deletion.mutable_catalog()->clear_collections();
  broken_ = true;
  EXPECT_THAT(shard_.shard().StoreCatalog(deletion),
              FailsWith(absl::StatusCode::kResourceExhausted, "No space"));
  EXPECT_THAT(shard_.SearchIds("heron"), ElementsAre("heron"));

  ClearFaultAndWrite();
  shard_.Refresh();
  shard_.Compact();
  EXPECT_THAT(shard_.SearchIds("heron"), ElementsAre("heron", "egret"));
  shard_.Reopen();
  EXPECT_THAT(shard_.SearchIds("heron"), ElementsAre("heron", "egret"));
}

TEST_F(CatalogFaultTest, ServesACommittedCatalogThatItCannotStoreAndStoresItLater) {
  broken_ = true;
  EXPECT_OK(shard_.shard().StoreCatalog(MakeNextCatalog()));
  shard_.target().set_catalog_revision(2);
  EXPECT_THAT(shard_.SearchIds("heron"), ElementsAre("heron"));

  ClearFaultAndWrite();
  const TempDirectory crash_image;
  disk_.CopySyncedData(directory_.path(), crash_image.path());
  shard::Resources resources(shard::Resources::kDefaultMemoryBytes);
  EXPECT_EQ(ValueOrDie(shard::Shard::Open(crash_image.path(), resources))
                ->Describe()
                .catalog()
                .revision(),
            2);
}

}  // namespace
}  // namespace fieldstone::faults
