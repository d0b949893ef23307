// Error reasons from a shard process, through a broker's gRPC service, to an HTTP client.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/base/file_descriptor.h"
#include "tests/support/wait_until.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

class ErrorReasonTest : public CommandTest {
 protected:
  void SetUp() override {
    StartShard();
    broker_.emplace(Arguments{"broker", "--shard", shard_port_.address(), "--listen", "127.0.0.1:0",
                              "--http", http_port_.address()});
    ASSERT_THAT(RunFieldstone({"index", "--server", broker_->WaitForAddress()},
                              "{\"id\": \"a\", \"title\": \"Otter\"}\n"
                              "{\"id\": \"b\", \"title\": \"Otter\"}\n"),
                Succeeds());
  }

  void StartShard() {
    shard_.emplace(Arguments{"shard", "--data", data(), "--listen", shard_port_.address()});
    shard_->WaitForAddress();
  }

  // Returns the whole HTTP response.
  std::string PostJson(const char* method, const std::string& body) const {
    const std::string& host_and_port = http_port_.address();
    const sockaddr_in address{
        .sin_family = AF_INET,
        .sin_port = htons(std::stoi(host_and_port.substr(host_and_port.find(':') + 1))),
        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const FileDescriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(
        connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
    EXPECT_FALSE(connection.Append(absl::StrCat(
        "POST /v1/", method,
        " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: ", body.size(),
        "\r\n\r\n", body)));
    std::string response;
    std::array<char, 4096> buffer;
    for (ssize_t size = 0; (size = read(connection.get(), buffer.data(), buffer.size())) > 0;) {
      response.append(buffer.data(), size);
    }
    return response;
  }

  ReservedPort shard_port_;
  ReservedPort http_port_;
  std::optional<ChildProcess> shard_;
  std::optional<ChildProcess> broker_;
};

TEST_F(ErrorReasonTest, ADocumentResultHasTheShardsReason) {
  EXPECT_THAT(PostJson("DeleteDocuments", R"({"ids": ["a"], "ifVersions": {"a": 99999}})"),
              testing::HasSubstr(R"("reason":"VERSION_CONFLICT")"));
}

TEST_F(ErrorReasonTest, AFailedCallHasTheShardsReasonInItsDetails) {
  const std::string first_page =
      PostJson("Search", R"({"query": "otter", "pageSize": 1, "paginate": true})");
  const std::string key = R"("nextPageToken":")";
  ASSERT_THAT(first_page, testing::HasSubstr(key));
  const size_t start = first_page.find(key) + key.size();
  const std::string token = first_page.substr(start, first_page.find('"', start) - start);

  shard_->Stop(SIGTERM);
  StartShard();
  std::string response;
  WaitUntil([&] {
    response =
        PostJson("Search", R"({"query": "otter", "pageSize": 1, "pageToken": ")" + token + "\"}");
    return !response.starts_with("HTTP/1.1 503");  // Until the broker has reconnected.
  });
  EXPECT_THAT(response, testing::StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(response,
              testing::HasSubstr(R"("reason":"PAGE_TOKEN_EXPIRED","domain":"fieldstone")"));
}

}  // namespace
}  // namespace fieldstone::cli
