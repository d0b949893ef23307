#include "shard/query/word_trie.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace fieldstone::shard {
namespace {

// One word of the list.
struct TrieNode {
  uint32_t page;
  uint32_t offset : 23;
  // Shared with the previous word, even if that is on another page.
  uint32_t shared_prefix_bytes : 9;
  // The index of the next word with a smaller `shared_prefix_bytes`.
  uint32_t skip_index;
};

const char* GetWordPage(const Segment& segment, uint32_t page_index, PageLease& lease) {
  return segment.pages().Get(segment.layout().first_words + page_index, lease);
}

DerivedCache::Handle BuildTrieNodes(const Segment& segment, PageLease& lease) {
  std::vector<TrieNode> nodes;
  std::string last;
  for (uint32_t page_index = 0; page_index < segment.info().word_pages(); ++page_index) {
    const char* const page = GetWordPage(segment, page_index, lease);
    constexpr uint64_t kUnitsPerPage = 2048;
    if (page == nullptr || !lease.meter().Charge(kUnitsPerPage)) break;
    WordCursor cursor(page);
    const size_t first = nodes.size();
    for (uint32_t offset = cursor.GetNextOffset(page); cursor.Next();
         offset = cursor.GetNextOffset(page)) {
      const size_t shared_prefix_bytes =
          nodes.size() > first ? cursor.shared()
                               : std::ranges::mismatch(last, cursor.word()).in1 - last.begin();
      nodes.push_back({page_index, offset, static_cast<uint32_t>(shared_prefix_bytes)});
    }
    last = cursor.word();
  }
  for (size_t i = nodes.size(); i-- > 0;) {
    uint32_t next = i + 1;
    while (next < nodes.size() && nodes[next].shared_prefix_bytes >= nodes[i].shared_prefix_bytes)
      next = nodes[next].skip_index;
    nodes[i].skip_index = next;
  }
  auto entry = std::make_shared<DerivedCache::Entry>();
  entry->bytes.assign(reinterpret_cast<const char*>(nodes.data()), nodes.size() * sizeof(TrieNode));
  return entry;
}

}  // namespace

void WalkWordTrie(
    const Segment& segment, DerivedCache& cache, PageLease& lease,
    absl::FunctionRef<size_t(const WordCursor& word, size_t shared_prefix_bytes)> visit) {
  const DerivedCache::Handle table = cache.Get({DerivedCache::Kind::kWordTrie, segment}, lease,
                                               [&] { return BuildTrieNodes(segment, lease); });
  const size_t count = table->bytes.size() / sizeof(TrieNode);
  WordCursor cursor(nullptr);
  size_t skipped_prefix_bytes = SIZE_MAX;
  for (size_t next = 0; next < count;) {
    const auto node = Load<TrieNode>(&table->bytes[next * sizeof(TrieNode)]);
    if (node.shared_prefix_bytes >= skipped_prefix_bytes) {
      next = node.skip_index;
      continue;
    }
    const char* const page = GetWordPage(segment, node.page, lease);
    constexpr uint64_t kUnitsPerWord = 16;
    if (page == nullptr || !lease.meter().Charge(kUnitsPerWord)) return;
    cursor.SeekTo(page, node.offset);
    if (!cursor.Next()) return;
    skipped_prefix_bytes = visit(cursor, node.shared_prefix_bytes);
    ++next;
  }
}

}  // namespace fieldstone::shard
