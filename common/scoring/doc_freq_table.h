#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace fieldstone {

// An approximate map from term to df on one shard, in under 11 bytes per term. Terms are identified
// only by their StableHash(), so collisions are possible but very rare.
class DocFreqTable {
 public:
  // Keeps the `max_terms` most frequent of the terms that it is given.
  class Builder {
   public:
    explicit Builder(size_t max_terms) : max_terms_(max_terms) {}

    void Add(uint64_t hash, uint64_t df);
    DocFreqTable Finish() &&;

   private:
    struct Term {
      uint64_t hash;
      uint64_t df;
    };

    void DropRarest();

    size_t max_terms_;
    std::vector<Term> terms_;
    // The df of the most frequent term dropped.
    uint64_t dropped_df_ = 0;
  };

  DocFreqTable() = default;
  // Restores a table from its slots(). Arbitrary values are safe.
  explicit DocFreqTable(std::vector<uint64_t> slots) : slots_(std::move(slots)) {}

  // Returns the df of the term with `hash`, or 0 if it is absent.
  uint64_t Find(uint64_t hash) const;
  // Adds `delta` to the df of the term with `hash`. Returns false if it is absent.
  bool Add(uint64_t hash, int32_t delta);

  // Open addressing, by the upper half of the hash. A slot is the lower half and then a 32-bit df,
  // or zero if it is empty.
  const std::vector<uint64_t>& slots() const { return slots_; }

 private:
  // Returns the slot that holds `hash` or would receive it, or the number of slots if there is
  // none.
  size_t Probe(uint64_t hash) const;

  std::vector<uint64_t> slots_;
};

}  // namespace fieldstone
