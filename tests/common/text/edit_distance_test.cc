#include "common/text/edit_distance.h"

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "tests/common/text/random_string.h"

namespace fieldstone {
namespace {

int ComputeReferenceDistance(std::string_view a, std::string_view b) {
  if (a.empty() || b.empty()) return static_cast<int>(a.size() + b.size());
  int best = std::min(
      {ComputeReferenceDistance(a.substr(1), b) + 1, ComputeReferenceDistance(a, b.substr(1)) + 1,
       ComputeReferenceDistance(a.substr(1), b.substr(1)) + (a[0] == b[0] ? 0 : 1)});
  if (a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0])
    best = std::min(best, ComputeReferenceDistance(a.substr(2), b.substr(2)) + 1);
  return best;
}

TEST(EditDistanceTest, MatchesTheRecursiveDefinitionOnASortedList) {
  std::mt19937 random(2);
  std::vector<std::string> words(300);
  for (std::string& word : words) word = "a" + MakeRandomString(random, "abc", 5);
  std::ranges::sort(words);
  int match_count = 0;
  for (const char* typed : {"abc", "bacab", "abcabc"}) {
    EditDistance distance(typed);
    std::string_view last;
    for (const std::string& word : words) {
      const size_t shared =
          std::ranges::mismatch(word, std::exchange(last, word)).in1 - word.begin();
      const int found = std::min(distance.GetDistanceTo(word, shared), distance.max_edits() + 1);
      ASSERT_EQ(found, std::min(ComputeReferenceDistance(typed, word), distance.max_edits() + 1))
          << typed << " " << word;
      match_count += found <= distance.max_edits() ? 1 : 0;
    }
  }
  EXPECT_GT(match_count, 50);
}

}  // namespace
}  // namespace fieldstone
