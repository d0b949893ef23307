#include "common/text/analyzer_version.h"

#include <libstemmer.h>
#include <unicode/uversion.h>

#include "absl/strings/str_cat.h"
#include "common/text/stemmer_version.h"

namespace fieldstone {
namespace {

// Increment with any change to tokenization, folding, stemming or the stop words.
constexpr int kRulesVersion = 4;

std::string BuildVersionString() {
  // ICU updates its Unicode data and word-break dictionaries in major versions.
  UVersionInfo icu;
  u_getVersion(icu);
  return absl::StrCat("rules-", kRulesVersion, "/icu-", int{icu[0]},
                      FormatStemmerVersion(sb_stemmer_list()));
}

}  // namespace

const std::string& GetAnalyzerVersion() {
  static const auto* const kVersion = new std::string(BuildVersionString());
  return *kVersion;
}

}  // namespace fieldstone
