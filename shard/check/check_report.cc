#include "shard/check/check_report.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/schema/document.h"

namespace fieldstone::shard {

void CheckReport::AddSegmentProblem(std::string problem) {
  if (problems_.size() < kMaxProblems) problems_.push_back(std::move(problem));
}

void CheckReport::AddDocumentProblem(std::string problem) {
  if (is_full()) return;
  if (problems_.size() == kMaxProblems) problems_.pop_back();
  problems_.insert(problems_.begin() + static_cast<ptrdiff_t>(document_problem_count_++),
                   std::move(problem));
}

std::string QuoteBytes(std::string_view text) {
  const absl::string_view bytes(text.data(), text.size());
  const bool utf8 = ValidateId(text).ok();
  return absl::StrCat("'", utf8 ? absl::Utf8SafeCHexEscape(bytes) : absl::CHexEscape(bytes), "'");
}

std::string FormatDocumentName(std::string_view id, uint64_t sequence) {
  return absl::StrCat("the document ", QuoteBytes(id), " (version ", sequence, ")");
}

}  // namespace fieldstone::shard
