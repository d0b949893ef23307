#include "common/rpc/listen_address.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::rpc {
namespace {

using absl::StatusCode;

// These only resolve their addresses: nothing is bound, and nothing is sent.

TEST(ListenAddressTest, AllowsLoopbackWithoutTheFlag) {
  for (const char* text : {"127.0.0.1:7700", "127.8.9.10:0", "localhost:65535", "[::1]:7700",
                           "[::ffff:127.0.0.1]:7700"}) {
    EXPECT_OK(ListenAddress::Resolve(text, false)) << text;
  }
}

TEST(ListenAddressTest, AllowsAnythingElseOnlyWithTheFlag) {
  for (const char* text : {"0.0.0.0:7700", "0:7700", "[::]:7700", "192.0.2.1:7700",
                           "[2001:db8::1]:7700", "[::ffff:192.0.2.127]:7700"}) {
    EXPECT_THAT(ListenAddress::Resolve(text, false),
                FailsWith(StatusCode::kInvalidArgument, "--allow-unauthenticated-remote-access"))
        << text;
    EXPECT_OK(ListenAddress::Resolve(text, true)) << text;
  }
}

TEST(ListenAddressTest, RefusesWhatIsNotHostAndPort) {
  for (const char* text : {"", "7700", ":7700", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536",
                           "127.0.0.1:-1", "127.0.0.1:http", "::1:7700", "[]:7700", "[::1]"}) {
    EXPECT_THAT(ListenAddress::Resolve(text, true),
                FailsWith(StatusCode::kInvalidArgument, "give HOST:PORT"))
        << text;
  }
}

}  // namespace
}  // namespace fieldstone::rpc
