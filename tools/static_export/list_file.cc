#include "tools/static_export/list_file.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/base/varint.h"
#include "tools/static_export/compression.h"

namespace fieldstone::static_search {
namespace {

constexpr uint32_t kNewImpactCode = 0;
constexpr uint32_t kNewTitleImpactCode = 1;
constexpr uint32_t kFirstRepeatedImpactCode = 2;

void AppendDouble(double value, std::string& output) {
  static_assert(std::endian::native == std::endian::little);
  output.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

void ListFileWriter::Add(const DictionaryEntry& entry) {
  AddFrontCodedString(entry.key);
  last_key_ = entry.key;
  uint32_t parts = 0;
  uint32_t bit = 1;
  for (const bool absent : {entry.list.empty(), entry.synonyms.empty(), entry.completions.empty(),
                            entry.completes_as.empty(), entry.exact_title_documents.empty()}) {
    if (!absent) parts |= bit;
    bit <<= 1;
  }
  AppendVarint(parts, entries_);
  AddList(entry.list);
  AddFrontCodedString(entry.synonyms);
  AddList(entry.completions);
  AddFrontCodedString(entry.completes_as);
  AddDocuments(entry.exact_title_documents);
}

void ListFileWriter::AddFrontCodedString(const std::string& text) {
  if (text.empty()) return;
  const size_t shared_length = std::ranges::mismatch(text, last_key_).in1 - text.begin();
  AppendVarint(shared_length, entries_);
  AppendVarint(text.size() - shared_length, entries_);
  entries_.append(text, shared_length);
}

void ListFileWriter::AddDocuments(const std::vector<uint32_t>& documents) {
  if (documents.empty()) return;
  AppendVarint(documents.size(), entries_);
  uint32_t previous = 0;
  for (const uint32_t document : documents) {
    AppendVarint(document - std::exchange(previous, document), gaps_);
  }
}

void ListFileWriter::AddList(const ImpactList& list) {
  if (list.empty()) return;
  AddDocuments(list.documents);
  AppendDouble(list.weight, doubles_);
  for (size_t i = 0; i < list.documents.size(); ++i) {
    const PostingImpact& impact = list.impacts[i];
    std::vector<PostingImpact>& known = impacts_by_document_[list.documents[i]];
    if (const auto repeated = std::ranges::find(known, impact); repeated != known.end()) {
      AppendVarint(kFirstRepeatedImpactCode + (repeated - known.begin()), impact_codes_);
      continue;
    }
    if (known.empty()) touched_documents_.push_back(list.documents[i]);
    known.push_back(impact);
    AppendDouble(impact.impact, doubles_);
    AppendVarint(impact.title_terms > 0 ? kNewTitleImpactCode : kNewImpactCode, impact_codes_);
    if (impact.title_terms > 0) {
      AppendVarint(impact.title_terms, impact_codes_);
      AppendVarint(impact.title_content_terms, impact_codes_);
    }
  }
}

std::string ListFileWriter::Finish() {
  std::string sizes;
  for (const size_t size : {entries_.size(), gaps_.size(), impact_codes_.size()}) {
    AppendVarint(size, sizes);
  }
  std::string file = Deflate({sizes + entries_, gaps_, impact_codes_, doubles_});
  for (std::string* const text : {&last_key_, &entries_, &gaps_, &impact_codes_, &doubles_}) {
    text->clear();
  }
  for (const uint32_t document : std::exchange(touched_documents_, {})) {
    impacts_by_document_[document].clear();
  }
  return file;
}

}  // namespace fieldstone::static_search
