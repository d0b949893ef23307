#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/limits.h"
#include "common/schema/schema.h"

namespace fieldstone {

namespace v1 {
class Profile;
}

enum class Scorer : uint8_t { kBm25f, kBm25fSimple, kFieldSum, kBm25 };

// Returns INVALID_ARGUMENT, listing the scorers, for an unknown name.
absl::StatusOr<Scorer> ParseScorer(std::string_view name);

// The names of the built-in profiles, "default" first.
std::vector<std::string> ListBuiltInProfiles();

// Validated ranking parameters, with the per-field ones indexed by the field numbers of one schema.
struct Profile {
  // The built-in "default".
  static Profile Default(const Schema& schema);

  // Returns NOT_FOUND, listing the built-in profiles, for an unknown name.
  static absl::StatusOr<Profile> GetBuiltIn(std::string_view name, const Schema& schema);

  // Returns INVALID_ARGUMENT for an unknown field or a parameter out of range.
  static absl::StatusOr<Profile> FromProto(const v1::Profile& proto, const Schema& schema);
  // Returns this profile with the parameters that `overrides` sets. Fails as FromProto() does.
  absl::StatusOr<Profile> WithOverrides(const v1::Profile& overrides, const Schema& schema) const;
  // Returns a message with every parameter set explicitly.
  v1::Profile ToProto(const Schema& schema) const;

  bool operator==(const Profile&) const = default;

  Scorer scorer = Scorer::kBm25f;
  double k1 = 2.0;
  double b = 0.75;
  double title_bonus = 0;
  bool exact_title_first = false;
  bool classic_scale = false;
  int field_count = 0;
  std::array<double, kMaxTextFields> field_weight{};
  std::array<double, kMaxTextFields> field_b{};
};

}  // namespace fieldstone
