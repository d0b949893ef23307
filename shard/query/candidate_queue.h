#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shard/segment/kernels/kernels.h"

namespace fieldstone::shard {

// Returns candidates in approximately descending order of their bounds, in groups of growing size.
// A full sort would cost more than visiting them, and most are never visited, because the first
// groups raise the threshold. Not thread-safe.
class CandidateQueue {
 public:
  // Returns a buffer for the caller to write up to `capacity` candidates to.
  Candidate* Reserve(size_t capacity) {
    if (pending_.size() < capacity + kCandidatePadding) {
      pending_.resize(capacity + kCandidatePadding);
      extracted_.resize(capacity + kCandidatePadding);
    }
    return pending_.data();
  }

  // Begins iterating over the `count` candidates in that buffer. The first group has at least
  // `first_group_size`, if there are that many.
  void Start(size_t count, size_t first_group_size) {
    count_ = count;
    group_size_ = first_group_size;
    upper_bound_ = ~Candidate{0};
  }

  // Returns the next group of candidates whose bound reaches `threshold`, or an empty span if there
  // are none. `threshold` must not decrease. The span is valid until the next call.
  std::span<const Candidate> Next(const Kernels& kernels, uint32_t threshold) {
    if (count_ == 0 || threshold > upper_bound_ >> 16) return {};
    const Candidate floor = threshold << 16;
    const size_t extracted_count = kernels.extract_at_least(
        pending_.data(), &count_, FindCutoff(kernels, floor), floor, extracted_.data());
    group_size_ *= kGroupGrowthFactor;
    return {extracted_.data(), extracted_count};
  }

 private:
  static constexpr size_t kGroupGrowthFactor = 4;

  // Bisects until one to two times `group_size_` candidates are above the cutoff.
  Candidate FindCutoff(const Kernels& kernels, Candidate floor) {
    Candidate low = floor;
    Candidate high = upper_bound_;
    size_t count_above =
        count_ <= 2 * group_size_ ? 0 : kernels.count_at_least(pending_.data(), count_, low);
    // Candidates with nearly equal bounds need not be separated.
    while (count_above > 2 * group_size_ && high - low > 1 << 20) {
      const Candidate middle = low + (high - low) / 2;
      const size_t count_above_middle = kernels.count_at_least(pending_.data(), count_, middle);
      if (count_above_middle < group_size_) {
        high = middle;
      } else {
        low = middle;
        count_above = count_above_middle;
      }
    }
    return upper_bound_ = low;
  }

  std::vector<Candidate> pending_;
  std::vector<Candidate> extracted_;
  size_t count_ = 0;
  size_t group_size_ = 0;
  // No pending candidate is greater than this.
  Candidate upper_bound_ = 0;
};

}  // namespace fieldstone::shard
