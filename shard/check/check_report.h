#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fieldstone::shard {

// The problems that a check has found, up to kMaxProblems. Not thread-safe.
class CheckReport {
 public:
  static constexpr size_t kMaxProblems = 100;

  // Adds a problem in the segments, which a rebuild would fix.
  void AddSegmentProblem(std::string problem);
  // Adds a problem in the stored documents or the id index. These are listed first and displace
  // segment problems, because they determine which repair is possible.
  void AddDocumentProblem(std::string problem);

  const std::vector<std::string>& problems() const { return problems_; }
  // False if there are no problems.
  bool has_only_segment_problems() const {
    return document_problem_count_ == 0 && !problems_.empty();
  }
  // Whether further problems cannot change the report.
  bool is_full() const { return document_problem_count_ == kMaxProblems; }

 private:
  std::vector<std::string> problems_;
  size_t document_problem_count_ = 0;
};

// Returns an id or a term in quotes, escaped to printable UTF-8.
std::string QuoteBytes(std::string_view text);

// Returns a name such as "the document 'a' (version 3)".
std::string FormatDocumentName(std::string_view id, uint64_t sequence);

}  // namespace fieldstone::shard
