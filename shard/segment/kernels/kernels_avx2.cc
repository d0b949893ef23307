#include <immintrin.h>

#include "shard/segment/kernels/kernel_loops.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): see kernel_loops.h.
namespace fieldstone::shard {
namespace {

// For each set of 8 lanes, the shuffles that spread or gather items for them.
struct Shuffles {
  // Moves successive bytes to the high halves of the set's 16-bit lanes.
  alignas(16) uint8_t spread[256][16];
  // The set's lanes, in order.
  alignas(8) uint8_t gather[256][8];
};

consteval Shuffles MakeShuffles() {
  constexpr uint8_t kZero = 0x80;
  Shuffles shuffles{};
  for (size_t set = 0; set < 256; ++set) {
    uint8_t next = 0;
    for (size_t lane = 0; lane < 8; ++lane) {
      const bool present = ((set >> lane) & 1) != 0;
      shuffles.spread[set][2 * lane] = kZero;
      shuffles.spread[set][2 * lane + 1] = present ? next : kZero;
      if (present) shuffles.gather[set][next++] = lane;
    }
  }
  return shuffles;
}

constexpr Shuffles kShuffles = MakeShuffles();

__m256i LoadHalves(const void* low, const void* high) {
  return _mm256_loadu2_m128i(static_cast<const __m128i*>(high), static_cast<const __m128i*>(low));
}

// Stores the elements selected by `lanes`, and returns their number.
size_t StoreLanes(Candidate* destination, __m256i items, uint32_t lanes) {
  const __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(kShuffles.gather[lanes]));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(destination),
                      _mm256_permutevar8x32_epi32(items, order));
  return __builtin_popcount(lanes);
}

uint32_t CompareAtLeast(__m256i items, Candidate minimum) {
  const __m256i larger = _mm256_max_epu32(items, _mm256_set1_epi32(static_cast<int>(minimum)));
  return _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(larger, items)));
}

struct Avx2Bounds {
  using Reals [[gnu::vector_size(32)]] = double;
  using Words [[gnu::vector_size(32)]] = uint64_t;

  static Avx2Bounds Zero() { return {}; }

  void Add(uint64_t present, const char* impacts, uint16_t scale, uint16_t offset) {
    const __m256i scales = _mm256_set1_epi16(static_cast<int16_t>(scale));
    const __m256i offsets = _mm256_set1_epi16(static_cast<int16_t>(offset));
    for (__m256i& sum : sums) {
      const uint32_t low = present & 0xff;
      const uint32_t high = (present >> 8) & 0xff;
      const char* const high_impacts = impacts + __builtin_popcount(low);
      const __m256i spread =
          _mm256_shuffle_epi8(LoadHalves(impacts, high_impacts),
                              LoadHalves(kShuffles.spread[low], kShuffles.spread[high]));
      const __m256i absent = _mm256_cmpeq_epi16(spread, _mm256_setzero_si256());
      sum = _mm256_add_epi16(sum, _mm256_add_epi16(_mm256_mulhi_epu16(spread, scales),
                                                   _mm256_andnot_si256(absent, offsets)));
      impacts = high_impacts + __builtin_popcount(high);
      present >>= 16;
    }
  }

  uint64_t GetLanesAtLeast(uint16_t threshold) const {
    const __m256i minimum = _mm256_set1_epi16(static_cast<int16_t>(threshold));
    const auto lanes = [minimum](__m256i a, __m256i b) -> uint32_t {
      const __m256i packed =
          _mm256_packs_epi16(_mm256_cmpeq_epi16(_mm256_max_epu16(a, minimum), a),
                             _mm256_cmpeq_epi16(_mm256_max_epu16(b, minimum), b));
      // Packing interleaves the halves of its arguments.
      return _mm256_movemask_epi8(_mm256_permute4x64_epi64(packed, 0b11'01'10'00));
    };
    return lanes(sums[0], sums[1]) | uint64_t{lanes(sums[2], sums[3])} << 32;
  }

  Candidate* Emit(uint64_t lanes, uint32_t first_index, Candidate* out) const {
    __m256i indexes = _mm256_add_epi32(_mm256_set1_epi32(static_cast<int>(first_index)),
                                       _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    for (int eighth = 0; eighth < 8; ++eighth, lanes >>= 8) {
      const __m128i part = _mm_load_si128(reinterpret_cast<const __m128i*>(sums) + eighth);
      const __m256i bounds = _mm256_slli_epi32(_mm256_cvtepu16_epi32(part), 16);
      out += StoreLanes(out, _mm256_or_si256(bounds, indexes), lanes & 0xff);
      indexes = _mm256_add_epi32(indexes, _mm256_set1_epi32(8));
    }
    return out;
  }

  static uint64_t Bitmap(const RangeIndex::Leaf& leaf) {
    const __m128i offsets =
        _mm_cvtsi64_si128(static_cast<int64_t>(kernel_loops::LoadPaddedOffsets(leaf)));
    const __m256i one = _mm256_set1_epi64x(1);
    const __m256i four =
        _mm256_or_si256(_mm256_sllv_epi64(one, _mm256_cvtepu8_epi64(offsets)),
                        _mm256_sllv_epi64(one, _mm256_cvtepu8_epi64(_mm_srli_si128(offsets, 4))));
    const __m128i two =
        _mm_or_si128(_mm256_castsi256_si128(four), _mm256_extracti128_si256(four, 1));
    return kernel_loops::SelectByEncoding(leaf, Load<uint64_t>(leaf.bytes),
                                          _mm_cvtsi128_si64(two) | _mm_extract_epi64(two, 1));
  }

  static size_t ExtractAtLeast(Candidate* candidates, size_t* count, Candidate cutoff,
                               Candidate floor, Candidate* extracted) {
    size_t moved = 0;
    size_t kept = 0;
    for (size_t i = 0, end = *count; i < end; i += 8) {
      const uint32_t valid = end - i >= 8 ? 0xff : (1U << (end - i)) - 1;
      const __m256i items = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(candidates + i));
      const uint32_t high = CompareAtLeast(items, cutoff) & valid;
      moved += StoreLanes(extracted + moved, items, high);
      kept += StoreLanes(candidates + kept, items, CompareAtLeast(items, floor) & valid & ~high);
    }
    *count = kept;
    return moved;
  }

  __m256i sums[4];
};

}  // namespace

const Kernels kAvx2Kernels = kernel_loops::MakeKernels<Avx2Bounds>("avx2");

}  // namespace fieldstone::shard
// NOLINTEND(modernize-avoid-c-arrays)
