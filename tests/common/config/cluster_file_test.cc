#include "common/config/cluster_file.h"

#include <cstdlib>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::cluster {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

class ClusterFileTest : public ::testing::Test {
 protected:
  std::filesystem::path WriteClusterFile(const std::string& text) const {
    std::filesystem::path path = directory_.path() / "cluster.yaml";
    std::ofstream(path) << text;
    return path;
  }

  TempDirectory directory_;
};

TEST_F(ClusterFileTest, ReadsYamlAndJsonAlike) {
  const ClusterFile file = ValueOrDie(ClusterFile::Read(WriteClusterFile(R"(
shards:
  - [a:7701, "[::1]:7701"]
  - c:7701
kafka:
  prefix: shop
  replication_factor: 2
  client: {bootstrap.servers: "k1:9092,k2:9092", enable.ssl.certificate.verification: true}
  topic:
    delete.retention.ms: 007
)")));
  EXPECT_THAT(file.shards, ElementsAre(ElementsAre("a:7701", "[::1]:7701"), ElementsAre("c:7701")));
  EXPECT_EQ(file.kafka.prefix, "shop");
  EXPECT_EQ(file.kafka.replication_factor, 2);
  EXPECT_THAT(file.kafka.topic, ElementsAre(Pair("delete.retention.ms", "007")));
  EXPECT_EQ(file, ValueOrDie(ClusterFile::Read(WriteClusterFile(
                      "\xEF\xBB\xBF{\r\n\t"
                      R"("shards":[["a:7701","[::1]:7701"],["c:7701"]],"kafka":{"prefix":"shop",
"replication_factor":2,"topic":{"delete.retention.ms":"007"},"client":{
"bootstrap.servers":"k1:9092,k2:9092","enable.ssl.certificate.verification":true}}})"))));
  EXPECT_FALSE(
      ValueOrDie(ClusterFile::Read(WriteClusterFile("shards: [a:1, b:1]"))).is_replicated());
}

TEST_F(ClusterFileTest, ExpandsEnvironmentVariablesExceptKafkaSecretsForBrokers) {
  const std::filesystem::path path = WriteClusterFile(R"(shards: ["${TEST_HOST}:7701"]
kafka:
  client:
    bootstrap.servers: k:9092
    sasl.password: $a${TEST_SECRET}$${b}
)");
  // NOLINTBEGIN(concurrency-mt-unsafe)
  setenv("TEST_HOST", "h", 1);
  unsetenv("TEST_SECRET");
  EXPECT_THAT(ClusterFile::Read(path),
              FailsWith(kInvalid, "line 5: the environment variable TEST_SECRET is not set"));
  const ClusterFile for_broker = ValueOrDie(ClusterFile::ReadWithoutSecrets(path));
  EXPECT_TRUE(for_broker.is_replicated());
  EXPECT_THAT(for_broker.shards, ElementsAre(ElementsAre("h:7701")));

  setenv("TEST_SECRET", "\": ${TEST_HOST}\n", 1);
  // NOLINTEND(concurrency-mt-unsafe)
  EXPECT_EQ(ValueOrDie(ClusterFile::Read(path)).kafka.client.at("sasl.password"),
            "$a\": ${TEST_HOST}\n${b}");
}

TEST_F(ClusterFileTest, NamesTheLineAndTheRuleButNoSecret) {
  const std::string kafka = "shards: [a:1]\nkafka:\n  client:\n    bootstrap.servers: k:1\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "line 1: the key shards is missing"},
      {"- a:1", "the key shards is missing"},
      {"shards: [a:1]\nshard: []", "line 2: unknown key 'shard'"},
      {"shards: [a:1]\nshards: [b:1]", "line 2: this key is given twice"},
      {"shards: []", "a list of 1 to 256 shards"},
      {"shards: a:1", "a list of 1 to 256 shards"},
      {"shards: [a:1, []]", "shard 1 must have 1 to 32 addresses"},
      {"shards:\n- a:1\n- [b:1, c:1]", "line 3: shard 1 has 2 replicas"},
      {"shards: [a:1, A:1]", "'A:1' is given twice"},
      {"shards: [a]", "'a' is no address"},
      {"shards: [a:0]", "is no address"},
      {"shards: [a:65536]", "is no address"},
      {"shards: ['a:1,b:1']", "is no address"},
      {"shards: ['http://a:1']", "is no address"},
      {"shards:\n- a: 1", "line 2: this is no address"},
      {"shards: [a:1", "not valid YAML"},
      {"shards: [a:1]\n\xFF", "line 2: this is not valid YAML"},
      {"shards: [&x a:1, *x]", "aliases are not supported"},
      {"shards: [a:1]\n---\nshards: [b:1]", "line 3: a second document"},
      {"shards: " + std::string(500'000, '['), "nests too deeply"},
      {std::string(2 << 20, ' '), "larger than the limit of 1 MiB"},
      {"shards: [a:1]\nkafka: {}", "line 2: kafka.client needs bootstrap.servers"},
      {"shards: [a:1]\nkafka: {client: {sasl.password:hush}}", "write a property as"},
      {"shards: [a:1]\nkafka: {sasl.password:hush}", "unknown key: the keys"},
      {kafka + "    sasl.password: hush${", "line 5: write a variable as ${NAME}"},
      {kafka + "    sasl.password: [hush]", "line 5: expected one value"},
      {kafka + "    sasl.password: 'hush", "not valid YAML"},
      {kafka + "    sasl.password: 'hush\n", "not valid YAML"},
      {kafka + "    sasl.password: *hush", "line 5: YAML's aliases are not supported"},
      {kafka + "  sasl.password: hush", "line 5: unknown key 'sasl.password'"},
      {kafka + "  prefix: a/b", "kafka.prefix must be"},
      {kafka + "  replication_factor: 0", "kafka.replication_factor must be"},
  };
  for (const auto& [text, message] : cases) {
    SCOPED_TRACE(text.substr(0, 200));
    const absl::Status status = ClusterFile::Read(WriteClusterFile(text)).status();
    EXPECT_THAT(status, FailsWith(kInvalid, message));
    EXPECT_THAT(status.ToString(), HasSubstr("cluster.yaml"));
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hush")));
  }
  EXPECT_THAT(ClusterFile::Read(directory_.path() / "none"), FailsWith(kInvalid, "No such file"));
  EXPECT_THAT(ClusterFile::Read(directory_.path()), FailsWith(kInvalid, "Is a directory"));
}

}  // namespace
}  // namespace fieldstone::cluster
