#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/schema/document.h"
#include "common/schema/schema.h"
#include "common/text/vocabulary.h"
#include "shard/segment/packed_rows.h"
#include "shard/segment/postings.h"
#include "shard/segment/segment.h"

// A document's digest is a sum of hashes: one per term occurrence, with its field and position; one
// per title term that is not a stop word; and one per distinct word, common gram and attribute
// value. Addition is commutative, so the digest can be computed term by term from a segment, and
// word by word from the text.
namespace fieldstone::shard {

// Adds the contribution of `term` to the digests of its documents.
void AddToDigests(std::string_view term, const Postings& postings, RowColumns columns,
                  std::span<uint64_t> digests);

// Adds the contribution of `attribute`. Check `lease` afterwards.
void AddToDigests(const Segment& segment, int attribute, PageLease& lease,
                  std::span<uint64_t> digests);

// Computes from a document's text what a segment should contain for it. It shares only the analyzer
// with SegmentBuilder, so it also verifies the builder. Its memory is bounded. Not thread-safe.
class TextDigester {
 public:
  struct Expected {
    uint64_t digest = 0;
    // The columns before RowColumns::id_rank().
    Row lengths{};
  };

  // `schema` must outlive this.
  explicit TextDigester(const Schema& schema) : schema_(schema) {}

  Expected Digest(const ParsedDocument& document);

 private:
  // Adds the title terms in `tokens_`, which it reorders.
  void AddTitleTerms(Expected& expected);

  const Schema& schema_;
  std::optional<Vocabulary> vocabulary_;
  // StableHash() of each of the vocabulary's terms.
  std::vector<uint64_t> hashes_;
  // StopTerms::GetOrdinal() of each of the vocabulary's terms.
  std::vector<uint32_t> stop_ordinals_;
  std::vector<Token> tokens_;
  std::vector<uint32_t> words_;
  // For each of the vocabulary's words, the last document that had it, counting from 1.
  std::vector<uint64_t> last_document_by_word_;
  uint64_t document_count_ = 0;
  size_t analyzed_token_count_ = 0;
};

}  // namespace fieldstone::shard
