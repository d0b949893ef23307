#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>

// For functions that the SIMD kernels call. Otherwise the linker could pick an out-of-line copy
// that was compiled for one instruction set, and use it for all.
#define FIELDSTONE_INLINE [[gnu::always_inline]] inline
// For the definitions of hot functions that use popcount. The x86-64 baseline lacks that
// instruction, so the dynamic loader selects one of two clones.
#if defined(FIELDSTONE_CLONE_FOR_POPCNT) && !defined(__clang__)
#define FIELDSTONE_POPCNT_CLONES [[gnu::flatten, gnu::target_clones("popcnt", "default")]]
#else
#define FIELDSTONE_POPCNT_CLONES
#endif

namespace fieldstone::shard {

static_assert(std::endian::native == std::endian::little, "pages are read in place");

// Readers may load this many bytes past the end of their data, so every buffer is padded by as
// many.
inline constexpr size_t kReadPadding = 64;

// A zero-filled substitute for a missing row or slot.
inline constexpr char kZeros[kReadPadding] = {};

// Unaligned little-endian access to fixed-width values.
template <typename T>
FIELDSTONE_INLINE T Load(const char* source) {
  T value;
  std::memcpy(&value, source, sizeof(T));
  return value;
}

template <typename T>
FIELDSTONE_INLINE void Store(char* destination, T value) {
  std::memcpy(destination, &value, sizeof(T));
}

template <typename T>
void Append(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

// Appends `byte_count` zero bytes to `out`, and returns a pointer to the first.
inline char* AppendZeros(std::string& out, size_t byte_count) {
  out.append(byte_count, '\0');
  return out.data() + out.size() - byte_count;
}

FIELDSTONE_INLINE constexpr uint32_t CeilDiv(uint64_t count, uint64_t size) {
  return static_cast<uint32_t>((count + size - 1) / size);
}

}  // namespace fieldstone::shard
