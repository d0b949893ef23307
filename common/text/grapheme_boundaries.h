#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace fieldstone {

// Rounds byte offsets to the boundaries of grapheme clusters (user-perceived characters). Offsets
// must be on code point boundaries, and ascending offsets are fastest. Not thread-safe.
class GraphemeBoundaries {
 public:
  // `text` must outlive this.
  explicit GraphemeBoundaries(std::string_view text);
  ~GraphemeBoundaries();

  size_t Floor(size_t offset) {
    return IsTrivialBoundary(offset) ? offset : FindCluster(offset).begin;
  }
  size_t Ceil(size_t offset) {
    if (IsTrivialBoundary(offset)) return offset;
    const Cluster cluster = FindCluster(offset);
    return cluster.begin == offset ? offset : cluster.end;
  }

 private:
  struct Cluster {
    size_t begin = 0;
    size_t end = 0;
  };
  struct Breaker;

  // Whether `offset` is at an end, or between ASCII characters that do not join.
  bool IsTrivialBoundary(size_t offset) const {
    return offset == 0 || offset == text_.size() ||
           (((text_[offset - 1] | text_[offset]) & 0x80) == 0 && text_[offset - 1] != '\r');
  }

  // Returns the cluster that contains `offset`. If it begins at `offset`, its `end` is unspecified.
  Cluster FindCluster(size_t offset);

  std::string_view text_;
  Cluster last_cluster_;
  std::unique_ptr<Breaker> breaker_;  // Created on first use; most texts never need it.
};

}  // namespace fieldstone
