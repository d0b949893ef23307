#include <array>

#include "shard/segment/kernels/kernel_loops.h"

namespace fieldstone::shard {
namespace {

struct PortableBounds {
  using Reals [[gnu::vector_size(16)]] = double;
  using Words [[gnu::vector_size(16)]] = uint64_t;

  static PortableBounds Zero() { return {}; }

  void Add(uint64_t present, const char* impacts, uint16_t scale, uint16_t offset) {
    for (; present != 0; present &= present - 1) {
      const uint32_t impact = static_cast<uint8_t>(*impacts++);
      sums[__builtin_ctzll(present)] += impact == 0 ? 0 : (impact * scale >> 8) + offset;
    }
  }

  uint64_t GetLanesAtLeast(uint16_t threshold) const {
    std::array<char, kFanOut> is_at_least;
    for (uint32_t lane = 0; lane < kFanOut; ++lane)
      is_at_least[lane] = sums[lane] >= threshold ? 1 : 0;
    // The multiplication gathers the low bits of eight bytes in its top byte.
    constexpr uint64_t kGather = 0x0102040810204080;
    uint64_t lanes = 0;
    for (uint32_t lane = 0; lane < kFanOut; lane += 8) {
      lanes |= (Load<uint64_t>(&is_at_least[lane]) * kGather >> 56) << lane;
    }
    return lanes;
  }

  Candidate* Emit(uint64_t lanes, uint32_t first_index, Candidate* out) const {
    for (; lanes != 0; lanes &= lanes - 1) {
      const uint32_t lane = __builtin_ctzll(lanes);
      *out++ = Candidate{sums[lane]} << 16 | (first_index + lane);
    }
    return out;
  }

  static uint64_t Bitmap(const RangeIndex::Leaf& leaf) { return leaf.Bitmap(); }

  static size_t ExtractAtLeast(Candidate* candidates, size_t* count, Candidate cutoff,
                               Candidate floor, Candidate* extracted) {
    size_t moved = 0;
    size_t kept = 0;
    for (size_t i = 0, end = *count; i < end; ++i) {
      const Candidate candidate = candidates[i];
      extracted[moved] = candidate;
      candidates[kept] = candidate;
      moved += candidate >= cutoff ? 1 : 0;
      kept += candidate - floor < cutoff - floor ? 1 : 0;
    }
    *count = kept;
    return moved;
  }

  std::array<uint16_t, kFanOut> sums;
};

}  // namespace

const Kernels kPortableKernels = kernel_loops::MakeKernels<PortableBounds>("portable");

}  // namespace fieldstone::shard
