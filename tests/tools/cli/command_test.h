#pragma once

#include <google/protobuf/util/json_util.h>

#include <random>
#include <string>
#include <vector>

#include "fieldstone/v1/search.pb.h"
#include "gmock/gmock.h"
#include "tests/indexer/test_files.h"
#include "tests/support/child_process.h"

namespace fieldstone::cli {

MATCHER(Succeeds, "") { return arg.status == 0; }

MATCHER_P(Prints, text, "") { return arg.status == 0 && arg.out.find(text) != std::string::npos; }

// Matches a run that ends with `status` and has `text` on standard error.
MATCHER_P2(Exits, status, text, "") {
  return arg.status == status && arg.err.find(text) != std::string::npos;
}

template <typename Message>
Message ParseOutput(const ProcessResult& result) {
  Message message;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(result.out, &message).ok()) << result;
  return message;
}

// Returns the hit ids that a `search --json` printed.
inline std::vector<std::string> GetHitIds(const ProcessResult& result) {
  EXPECT_THAT(result, Succeeds());
  const auto response = ParseOutput<v1::SearchResponse>(result);
  std::vector<std::string> ids;
  for (const v1::Hit& hit : response.hits()) ids.push_back(hit.id());
  return ids;
}

// Returns `count` deterministic documents "d0", "d1", ... over the words "w0" to "w39", as JSON
// Lines.
inline std::string GeneratePages(int count) {
  std::minstd_rand random(count);
  const auto words = [&](size_t length) {
    std::string text;
    for (size_t i = 0; i < length; ++i) text += " w" + std::to_string(random() % 40);
    return text;
  };
  std::string pages;
  for (int i = 0; i < count; ++i) {
    pages += R"({"id": "d)" + std::to_string(i) + R"(", "title": ")" + words(2);
    pages += R"(", "body": ")" + words(5 + (i % 30)) + "\"}\n";
  }
  return pages;
}

inline constexpr char kGeneratedQueries[] =
    "1\tw1 w2\n2\t+w3 -w4 w5\n3\t\"w6 w7\"\n4\ttitle:w8 w9\n";

// The base fixture of tests that run the `fieldstone` program as a child process.
class CommandTest : public FileTest {
 protected:
  std::string data() const { return GetPath("data"); }

  // Runs `subcommand` with --data set to the test's data directory.
  ProcessResult RunEmbedded(const std::string& subcommand, Arguments arguments = {},
                            const std::string& input = "") const {
    arguments.insert(arguments.begin(), {subcommand, "--data", data()});
    return RunFieldstone(arguments, input);
  }
};

}  // namespace fieldstone::cli
