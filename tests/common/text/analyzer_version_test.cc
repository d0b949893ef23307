#include "common/text/analyzer_version.h"

#include <libstemmer.h>

#include <string>
#include <vector>

#include "common/text/stemmer_version.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace fieldstone {
namespace {

TEST(AnalyzerVersionTest, DistinguishesLaterSnowballReleases) {
  const auto format_version = [](size_t algorithm_count) {
    std::vector<const char*> algorithms(algorithm_count, "any");
    algorithms.push_back(nullptr);
    return FormatStemmerVersion(algorithms.data());
  };
  EXPECT_EQ(format_version(29), "");
  EXPECT_EQ(format_version(32), "/stemmers-32");
}

TEST(AnalyzerVersionTest, EndsWithTheIcuAndStemmerVersions) {
  EXPECT_THAT(GetAnalyzerVersion(), testing::MatchesRegex("rules-[0-9]+/icu-[0-9]+" +
                                                          FormatStemmerVersion(sb_stemmer_list())));
}

}  // namespace
}  // namespace fieldstone
