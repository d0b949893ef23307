#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace fieldstone::shard {

// An arena that the kernel is asked to back with huge pages. A search reads a segment at random,
// and with 4 KiB pages most reads would also miss the TLB.
class Slab {
 public:
  // Returns null if mmap() fails. Only touched pages consume memory.
  static std::shared_ptr<Slab> Create(size_t bytes);

  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  ~Slab();

  // Allocations are aligned to system pages, so smaller ones would waste too much.
  static size_t GetMinAllocationBytes();

  // Returns the next `bytes` of the arena, or null if they do not fit. Not thread-safe.
  char* Allocate(size_t bytes);

  // Returns the memory of `allocation`, which will not be read again, to the kernel.
  void Release(std::span<char> allocation) const;

 private:
  explicit Slab(std::span<char> mapping);

  const std::span<char> mapping_;
  size_t allocated_bytes_;
};

}  // namespace fieldstone::shard
