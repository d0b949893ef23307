#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// Readers of queries and relevance judgments (qrels). Each stops at the first error, and returns
// INVALID_ARGUMENT with the file name and if possible the line.
namespace fieldstone::relevance {

// The grades of one query, by document id. A grade above 0 is relevant, and higher is better.
using Grades = std::map<std::string, int, std::less<>>;
// The grades of every query, by query id.
using Qrels = std::map<std::string, Grades, std::less<>>;

struct JudgedQuery {
  bool operator==(const JudgedQuery&) const = default;

  bool DropsHit(std::string_view hit_id) const { return drops_identical_id && hit_id == id; }

  std::string id;
  std::string text;
  Grades grades;
  // Whether a hit whose id equals `id` is removed from rankings before they are measured.
  bool drops_identical_id = false;
};

enum class QrelsFormat : uint8_t { kTrec, kBeir };

// The policy for a hit whose id equals its query's id. BEIR drops it, since some of its collections
// contain their queries as documents. trec_eval keeps it.
enum class IdenticalIds : uint8_t {
  // Dropped, unless it is judged relevant, or the id is a number in TREC's format: classic
  // collections number both queries and documents from 1.
  kAuto,
  kDrop,
  kKeep,
};

// Sets `query.drops_identical_id`.
void ApplyIdenticalIds(IdenticalIds policy, QrelsFormat format, JudgedQuery& query);

struct JudgedQueries {
  // The queries that have a text and a judgment, even of grade 0, in file order. Never empty.
  std::vector<JudgedQuery> queries;
  // The numbers of queries skipped for lack of a judgment, and for lack of a text.
  size_t unjudged_count = 0;
  size_t missing_text_count = 0;
  QrelsFormat format = QrelsFormat::kTrec;
};

// Encodes a document id as a column of a TREC file. Columns are split at whitespace, so whitespace
// and control characters are percent-encoded.
std::string EncodeTrecId(std::string_view id);
// The inverse of EncodeTrecId().
std::string DecodeTrecId(std::string_view id);

// Returns the grade under `id` or its EncodeTrecId(), or 0 if the document was not judged.
int GetGrade(const Grades& grades, std::string_view id);

// Reads TREC's `query 0 document grade`, or BEIR's `query<TAB>document<TAB>grade` or JSON lines.
// Sets `format`, unless it is null.
absl::StatusOr<Qrels> ReadQrels(const std::string& path, QrelsFormat* format = nullptr);

// Joins a file for indexer::ReadQueries() with one for ReadQrels().
absl::StatusOr<JudgedQueries> ReadJudgedQueries(const std::string& queries_path,
                                                const std::string& qrels_path);

// Reads lines of `query<TAB>id`, each of which gives that document the grade 1. Lines with the same
// text are one query. Queries are numbered from 1.
absl::StatusOr<JudgedQueries> ReadKnownItems(const std::string& path);

}  // namespace fieldstone::relevance
