#include "common/scoring/doc_freq_table.h"

#include <algorithm>
#include <functional>

namespace fieldstone {

void DocFreqTable::Builder::Add(uint64_t hash, uint64_t df) {
  if (df <= dropped_df_) return;
  terms_.push_back({.hash = hash, .df = df});
  if (terms_.size() > 2 * max_terms_) DropRarest();
}

void DocFreqTable::Builder::DropRarest() {
  if (terms_.size() <= max_terms_) return;
  const auto first_dropped = terms_.begin() + static_cast<ptrdiff_t>(max_terms_);
  std::ranges::nth_element(terms_, first_dropped, std::greater(), &Term::df);
  dropped_df_ = first_dropped->df;
  terms_.resize(max_terms_);
}

DocFreqTable DocFreqTable::Builder::Finish() && {
  DropRarest();
  DocFreqTable table(std::vector<uint64_t>(terms_.size() + (terms_.size() / 3) + 1));
  for (const Term& term : terms_) {
    table.slots_[table.Probe(term.hash)] =
        term.hash << 32 | std::min<uint64_t>(term.df, UINT32_MAX);
  }
  return table;
}

uint64_t DocFreqTable::Find(uint64_t hash) const {
  const size_t slot = Probe(hash);
  return slot < slots_.size() ? slots_[slot] & UINT32_MAX : 0;
}

bool DocFreqTable::Add(uint64_t hash, int32_t delta) {
  const size_t slot = Probe(hash);
  if (slot == slots_.size() || slots_[slot] == 0) return false;
  slots_[slot] = hash << 32 | static_cast<uint32_t>(slots_[slot] + delta);
  return true;
}

size_t DocFreqTable::Probe(uint64_t hash) const {
  size_t slot = (hash >> 32) * slots_.size() >> 32;
  for (size_t probes = 0; probes < slots_.size(); ++probes) {
    if (slots_[slot] == 0 || slots_[slot] >> 32 == (hash & UINT32_MAX)) return slot;
    if (++slot == slots_.size()) slot = 0;
  }
  return slots_.size();
}

}  // namespace fieldstone
