#include "common/base/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "absl/strings/str_cat.h"

namespace fieldstone {

struct Checksum::State {
  XXH3_state_t hash;
};

std::string Checksum::Compute(std::string_view bytes) {
  Checksum checksum;
  checksum.Add(bytes);
  return checksum.ToHex();
}

bool Checksum::IsValid(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Checksum::Checksum() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->hash); }

Checksum::~Checksum() = default;

void Checksum::Add(std::string_view bytes) {
  XXH3_128bits_update(&state_->hash, bytes.data(), bytes.size());
}

std::string Checksum::ToHex() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->hash);
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16));
}

}  // namespace fieldstone
