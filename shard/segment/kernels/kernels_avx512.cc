#include <immintrin.h>

#include "shard/segment/kernels/kernel_loops.h"

namespace fieldstone::shard {
namespace {

// Stores the elements selected by `lanes`, and returns their number. Compressing directly to memory
// is much slower on AMD CPUs.
size_t StoreLanes(Candidate* destination, __m512i items, __mmask16 lanes) {
  _mm512_storeu_si512(destination, _mm512_maskz_compress_epi32(lanes, items));
  return __builtin_popcount(lanes);
}

struct Avx512Bounds {
  using Reals [[gnu::vector_size(64)]] = double;
  using Words [[gnu::vector_size(64)]] = uint64_t;

  static Avx512Bounds Zero() { return {_mm512_setzero_si512(), _mm512_setzero_si512()}; }

  void Add(uint64_t present, const char* impacts, uint16_t scale, uint16_t offset) {
    const __m512i scales = _mm512_set1_epi16(static_cast<int16_t>(scale));
    const __m512i offsets = _mm512_set1_epi16(static_cast<int16_t>(offset));
    const auto add = [&](__m512i& sums, __m256i bytes) {
      const __m512i wide = _mm512_slli_epi16(_mm512_cvtepu8_epi16(bytes), 8);
      const __m512i parts = _mm512_add_epi16(_mm512_mulhi_epu16(wide, scales), offsets);
      sums = _mm512_mask_add_epi16(sums, _mm512_test_epi16_mask(wide, wide), sums, parts);
    };
    const __m512i spread = _mm512_maskz_expand_epi8(present, _mm512_loadu_si512(impacts));
    add(low, _mm512_castsi512_si256(spread));
    add(high, _mm512_extracti64x4_epi64(spread, 1));
  }

  uint64_t GetLanesAtLeast(uint16_t threshold) const {
    const __m512i minimum = _mm512_set1_epi16(static_cast<int16_t>(threshold));
    return _mm512_kunpackd(_mm512_cmpge_epu16_mask(high, minimum),
                           _mm512_cmpge_epu16_mask(low, minimum));
  }

  Candidate* Emit(uint64_t lanes, uint32_t first_index, Candidate* out) const {
    __m512i indexes =
        _mm512_add_epi32(_mm512_set1_epi32(static_cast<int>(first_index)),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    const auto emit = [&](__m256i sums) {
      const __m512i bounds = _mm512_slli_epi32(_mm512_cvtepu16_epi32(sums), 16);
      out += StoreLanes(out, _mm512_or_si512(bounds, indexes), lanes & 0xffff);
      indexes = _mm512_add_epi32(indexes, _mm512_set1_epi32(16));
      lanes >>= 16;
    };
    emit(_mm512_castsi512_si256(low));
    emit(_mm512_extracti64x4_epi64(low, 1));
    emit(_mm512_castsi512_si256(high));
    emit(_mm512_extracti64x4_epi64(high, 1));
    return out;
  }

  static uint64_t Bitmap(const RangeIndex::Leaf& leaf) {
    const __m128i offsets =
        _mm_cvtsi64_si128(static_cast<int64_t>(kernel_loops::LoadPaddedOffsets(leaf)));
    const __m512i bits = _mm512_sllv_epi64(_mm512_set1_epi64(1), _mm512_cvtepu8_epi64(offsets));
    return kernel_loops::SelectByEncoding(leaf, Load<uint64_t>(leaf.bytes),
                                          _mm512_reduce_or_epi64(bits));
  }

  static size_t ExtractAtLeast(Candidate* candidates, size_t* count, Candidate cutoff,
                               Candidate floor, Candidate* extracted) {
    const __m512i cutoffs = _mm512_set1_epi32(static_cast<int>(cutoff));
    const __m512i floors = _mm512_set1_epi32(static_cast<int>(floor));
    size_t moved = 0;
    size_t kept = 0;
    for (size_t i = 0, end = *count; i < end; i += 16) {
      const __mmask16 valid = end - i >= 16 ? 0xffff : (1U << (end - i)) - 1;
      const __m512i items = _mm512_loadu_si512(candidates + i);
      const __mmask16 high = _mm512_mask_cmpge_epu32_mask(valid, items, cutoffs);
      moved += StoreLanes(extracted + moved, items, high);
      kept += StoreLanes(candidates + kept, items,
                         _mm512_mask_cmpge_epu32_mask(valid & ~high, items, floors));
    }
    *count = kept;
    return moved;
  }

  __m512i low;
  __m512i high;
};

}  // namespace

const Kernels kAvx512Kernels = kernel_loops::MakeKernels<Avx512Bounds>("avx512");

}  // namespace fieldstone::shard
