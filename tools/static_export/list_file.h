#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tools/static_export/entry.h"

namespace fieldstone::static_search {

// Encodes entries with consecutive keys as a file for web/engine/list-file.js. Not thread-safe.
//
// Decompressed, the file has the sizes of its first three sections, and then all four. Integers are
// varints. A string is front-coded: the length of the prefix that it shares with the last key, the
// length of its suffix, and the suffix.
//
//   entries  for each: its key; a bit mask of the parts that follow, in the order of
//            DictionaryEntry; and those parts. For a list, only its length is here
//   gaps     the delta-encoded document numbers of each list
//   codes    for each posting of an impact list: 0 for a new PostingImpact; 1 for a new one whose
//            two title counts follow; or 2 plus the index of one of the document's earlier ones
//   doubles  little-endian: each impact list's weight, and each new PostingImpact's impact
//
// Impacts are not quantized, so the browser's scores are bit-identical to the server's. Most terms
// of a document share a few values, and the prefixes of a word repeat them.
class ListFileWriter {
 public:
  explicit ListFileWriter(size_t document_count) : impacts_by_document_(document_count) {}

  void Add(const DictionaryEntry& entry);

  // The size of the current file before compression.
  size_t size() const {
    return entries_.size() + gaps_.size() + impact_codes_.size() + doubles_.size();
  }
  const std::string& last_key() const { return last_key_; }

  // Returns the compressed file, and starts a new one.
  std::string Finish();

 private:
  void AddFrontCodedString(const std::string& text);
  void AddDocuments(const std::vector<uint32_t>& documents);
  void AddList(const ImpactList& list);

  std::string last_key_;
  std::string entries_;
  std::string gaps_;
  std::string impact_codes_;
  std::string doubles_;
  std::vector<std::vector<PostingImpact>> impacts_by_document_;
  std::vector<uint32_t> touched_documents_;  // Those with an entry in impacts_by_document_.
};

}  // namespace fieldstone::static_search
