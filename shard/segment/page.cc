#include "shard/segment/page.h"

#include <algorithm>
#include <utility>

#include "shard/segment/slab.h"

namespace fieldstone::shard {
namespace {

// About 16 MiB of pages, so that the unused part of a slab's last huge page is relatively small.
constexpr uint64_t kMinPackedDocuments = 1 << 15;
constexpr size_t kSlabBytes = 64 << 20;

}  // namespace

Page::Page(std::string_view bytes) : Page(bytes, new char[bytes.size() + kReadPadding], {}) {}

Page::Page(std::string_view bytes, char* buffer, Deleter deleter)
    : data_(buffer, std::move(deleter)), size_(bytes.size()) {
  std::fill_n(std::ranges::copy(bytes, buffer).out, kReadPadding, 0);
}

void Page::Evict() {
  if (const auto& slab = data_.get_deleter().slab)
    slab->Release({data_.get(), size_ + kReadPadding});
  *this = Page();
}

PagePacker::PagePacker(uint64_t doc_count) : uses_slabs_(doc_count >= kMinPackedDocuments) {}

Page PagePacker::Copy(std::string_view bytes) {
  if (!uses_slabs_ || bytes.size() < Slab::GetMinAllocationBytes()) return Page(bytes);
  const size_t size = bytes.size() + kReadPadding;
  MutexLock lock(mutex_);
  std::shared_ptr<Slab> slab = current_slab_.lock();
  char* buffer = slab != nullptr ? slab->Allocate(size) : nullptr;
  if (buffer == nullptr) {
    current_slab_ = slab = Slab::Create(std::max(size, kSlabBytes));
    if (slab == nullptr) return Page(bytes);
    buffer = slab->Allocate(size);
  }
  lock.Unlock();
  return {bytes, buffer, {std::move(slab)}};
}

}  // namespace fieldstone::shard
