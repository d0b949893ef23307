#include "shard/index/df_deltas.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/base/hash.h"
#include "common/base/status_macros.h"
#include "common/schema/document.h"
#include "common/text/vocabulary.h"
#include "shard/segment/common_grams.h"
#include "shard/segment/merged_term_iterator.h"
#include "shard/storage/document_store.h"

namespace fieldstone::shard {
namespace {

// Each limit corresponds to about 0.1 s of work.
constexpr size_t kMaxDeletedDocuments = 3000;
constexpr size_t kMaxScannedBytes = 8 << 20;

using DeltasByTermHash = absl::flat_hash_map<uint64_t, int32_t>;

absl::Status CountAdded(const std::shared_ptr<const Segment>& segment, CpuThrottle& throttle,
                        DeltasByTermHash& deltas) {
  if (segment->info().bytes() > kMaxScannedBytes) return absl::CancelledError();
  const LiveSegment live{segment};
  MergedTermIterator scan({&live, 1}, /*with_positions=*/false);
  while (true) {
    RETURN_IF_ERROR(throttle.Poll());
    ASSIGN_OR_RETURN(const bool more, scan.Next());
    if (!more) return absl::OkStatus();
    if (IsCommonGram(scan.term())) continue;
    deltas[StableHash(scan.term())] +=
        static_cast<int32_t>(scan.matching_cursors()[0]->record.list.size());
  }
}

// Segments have no forward index, so each deleted document is analyzed again.
absl::Status CountDeleted(const Snapshot& before, std::span<const uint64_t> deleted,
                          CpuThrottle& throttle, DeltasByTermHash& deltas) {
  if (deleted.size() > kMaxDeletedDocuments) return absl::CancelledError();
  if (deleted.empty()) return absl::OkStatus();
  DocumentParser parser(before.schema());
  Vocabulary vocabulary(before.schema().language());
  struct TermCount {
    int32_t count = 0;
    uint64_t last_sequence = 0;
  };
  std::vector<TermCount> matching_cursors;
  std::vector<Token> tokens;
  size_t bytes = 0;
  for (const uint64_t sequence : deleted) {
    RETURN_IF_ERROR(throttle.Poll());
    ASSIGN_OR_RETURN(const fieldstone::v1::Document stored, before.documents()->Read(sequence));
    bytes += stored.json().size();
    if (bytes > kMaxScannedBytes) return absl::CancelledError();
    ASSIGN_OR_RETURN(const ParsedDocument* document, parser.Parse(stored.json()));
    tokens.clear();
    for (const std::vector<std::string_view>& values : document->fields) {
      for (const std::string_view value : values) {
        vocabulary.Analyze(value, tokens);
        for (const Vocabulary::Bigram& pair : vocabulary.bigrams()) tokens.push_back(pair.token);
      }
    }
    matching_cursors.resize(vocabulary.size());
    for (const Token token : tokens) {
      TermCount& term_count = matching_cursors[token.term()];
      if (std::exchange(term_count.last_sequence, sequence) != sequence) ++term_count.count;
    }
  }
  for (uint32_t term = 0; term < matching_cursors.size(); ++term) {
    deltas[StableHash(vocabulary.term(term))] -= matching_cursors[term].count;
  }
  return absl::OkStatus();
}

}  // namespace

std::shared_ptr<const v1::DfDeltas> ComputeDfDeltas(
    const Snapshot& before, std::span<const std::shared_ptr<const Segment>> added,
    std::span<const uint64_t> deleted, CpuThrottle& throttle) {
  DeltasByTermHash deltas;
  for (const std::shared_ptr<const Segment>& segment : added) {
    if (!CountAdded(segment, throttle, deltas).ok()) return nullptr;
  }
  if (!CountDeleted(before, deleted, throttle, deltas).ok()) return nullptr;
  auto changes = std::make_shared<v1::DfDeltas>();
  for (const auto& [term, delta] : deltas) {
    if (delta == 0) continue;
    changes->add_term_hashes(term);
    changes->add_deltas(delta);
  }
  return changes;
}

}  // namespace fieldstone::shard
