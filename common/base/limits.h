#pragma once

#include <cstddef>

// The limits of the public API, which docs/api.md documents.
namespace fieldstone {

inline constexpr size_t kMaxIdBytes = 512;
inline constexpr size_t kMaxDocumentBytes = size_t{16} << 20;
inline constexpr size_t kMaxDocumentDepth = 30;
inline constexpr size_t kMaxRequestBytes = size_t{64} << 20;
inline constexpr int kMaxTextFields = 8;
inline constexpr size_t kMaxQueryBytes = size_t{16} << 10;
inline constexpr size_t kMaxQueryTerms = 1024;
inline constexpr int kMaxHits = 10'000;
inline constexpr size_t kMaxRequestIdBytes = 128;
inline constexpr int kMaxShards = 256;
inline constexpr int kMaxSavedProfiles = 100;

}  // namespace fieldstone
