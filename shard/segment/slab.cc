#include "shard/segment/slab.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace fieldstone::shard {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

size_t GetSystemPageBytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

// Returns the distance from `address` up to a multiple of `alignment`.
size_t GetAlignmentPadding(const char* address, size_t alignment) {
  return -reinterpret_cast<uintptr_t>(address) % alignment;
}

}  // namespace

std::shared_ptr<Slab> Slab::Create(size_t bytes) {
  bytes += kHugePageBytes;
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  madvise(start, bytes, MADV_HUGEPAGE);
  return std::shared_ptr<Slab>(new Slab({static_cast<char*>(start), bytes}));
}

Slab::Slab(std::span<char> mapping)
    : mapping_(mapping), allocated_bytes_(GetAlignmentPadding(mapping.data(), kHugePageBytes)) {}

Slab::~Slab() { munmap(mapping_.data(), mapping_.size()); }

size_t Slab::GetMinAllocationBytes() { return 4 * GetSystemPageBytes(); }

char* Slab::Allocate(size_t bytes) {
  const size_t first = allocated_bytes_ + GetAlignmentPadding(mapping_.data() + allocated_bytes_,
                                                              GetSystemPageBytes());
  if (first + bytes > mapping_.size()) return nullptr;
  allocated_bytes_ = first + bytes;
  return mapping_.data() + first;
}

void Slab::Release(std::span<char> allocation) const {
  // Otherwise the kernel would repopulate the hole to form a huge page.
  madvise(mapping_.data(), mapping_.size(), MADV_NOHUGEPAGE);
  madvise(allocation.data(), allocation.size(), MADV_DONTNEED);
}

}  // namespace fieldstone::shard
