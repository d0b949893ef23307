#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace fieldstone {

// An incremental XXH3-128 checksum, formatted as `xxhsum -H2` prints it. Not thread-safe.
class Checksum {
 public:
  static std::string Compute(std::string_view bytes);
  // Whether ToHex() could have returned `text`.
  static bool IsValid(std::string_view text);

  Checksum();
  ~Checksum();

  void Add(std::string_view bytes);
  std::string ToHex() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fieldstone
