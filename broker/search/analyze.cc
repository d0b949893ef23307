#include "broker/search/analyze.h"

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "common/text/code_points.h"
#include "common/text/word_locator.h"

namespace fieldstone::broker {
namespace {

constexpr size_t kMaxAnalyzedTextBytes = 1 << 20;
// A grapheme cluster of marks or joined emoji can have any length, and contain many words.
constexpr size_t kMaxWordCodePoints = 256;

absl::StatusOr<v1::AnalyzeResponse> AnalyzeText(std::string_view text, const Language& language,
                                                const Synonyms& synonyms, Deadline deadline) {
  // Returns a function that converts non-decreasing byte offsets to code point offsets.
  const auto make_counter = [text] {
    return [text, bytes = size_t{0}, count = size_t{0}](size_t offset) mutable {
      count += CountCodePoints(text.substr(bytes, offset - bytes));
      bytes = offset;
      return static_cast<int>(count);
    };
  };
  auto begins = make_counter();
  auto ends = make_counter();
  v1::AnalyzeResponse response;
  WorkMeter meter(deadline);
  const auto every_word = [](std::string_view /*word*/) { return true; };
  LocateWords(text, language, meter, every_word, [&](const LocatedWord& word) {
    v1::AnalyzedWord& out = *response.add_words();
    const std::string_view original = text.substr(word.begin, word.end - word.begin);
    out.mutable_text()->assign(original.substr(0, StepForward(original, 0, kMaxWordCodePoints)));
    out.mutable_term()->assign(word.text);
    out.mutable_range()->set_begin(begins(word.begin));
    out.mutable_range()->set_end(ends(word.end));
    out.set_stop_word(word.stop_word);
    for (const std::string& synonym : synonyms.Lookup(word.text)) {
      if (synonym != word.text) out.add_synonyms(synonym);
    }
  });
  RETURN_IF_ERROR(meter.status());
  return response;
}

}  // namespace

absl::StatusOr<v1::AnalyzeResponse> Analyze(Cluster& cluster, const v1::AnalyzeRequest& request,
                                            Deadline deadline) {
  if (request.text().size() > kMaxAnalyzedTextBytes) {
    return absl::InvalidArgumentError(absl::StrCat("the text has ", request.text().size(),
                                                   " bytes, and the limit is ",
                                                   kMaxAnalyzedTextBytes));
  }
  if (!request.language().empty()) {
    ASSIGN_OR_RETURN(const Language language, Language::FromName(request.language()));
    return AnalyzeText(request.text(), language, {}, deadline);
  }
  ASSIGN_OR_RETURN(const ClusterViewPtr view, cluster.catalog.FetchView());
  const ClusterView::Collection* const collection = view->FindCollection(request.collection());
  if (collection == nullptr) return view->MakeNotFoundError(request.collection());
  return AnalyzeText(request.text(), collection->settings.schema.language(),
                     collection->settings.synonyms, deadline);
}

}  // namespace fieldstone::broker
