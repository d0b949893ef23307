#include "shard/segment/page_cache.h"

#include <utility>

#include "common/base/status_macros.h"
#include "common/telemetry/metrics.h"
#include "shard/segment/page_validator.h"

namespace fieldstone::shard {
namespace {

const telemetry::Counter kPageMisses("fieldstone_page_cache_misses_total",
                                     "Pages of segments that were read into the cache.");

}  // namespace

PageCache::PageCache(size_t budget_bytes)
    : budget_bytes_(budget_bytes), epoch_(std::make_shared<Epoch>()) {}

size_t PageCache::free_bytes() const {
  const MutexLock lock(mutex_);
  return budget_bytes_ - std::min(used_bytes_ + reserved_bytes_, budget_bytes_);
}

bool PageCache::IsUnderMemoryPressure() const {
  const MutexLock lock(mutex_);
  return reserved_bytes_ > budget_bytes_ / 2;
}

// Pages keep at least an eighth of the budget, however much is reserved.
size_t PageCache::GetPageBudget() const {
  return budget_bytes_ - std::min(reserved_bytes_, budget_bytes_ / 8 * 7);
}

void PageCache::Reservation::Resize(size_t bytes) {
  if (bytes == bytes_) return;
  std::shared_ptr<Epoch> ended_epoch;
  const MutexLock lock(cache_.mutex_);
  cache_.reserved_bytes_ += bytes - std::exchange(bytes_, bytes);
  ended_epoch = cache_.EvictOverBudget();
}

PageCache::Epoch::~Epoch() {
  for (Page& page : evicted) page.Evict();
  // Destroying the chain recursively would overflow the stack after a long lease. So an epoch that
  // another one destroys passes its successor back to that one's loop.
  thread_local std::shared_ptr<Epoch>* successor = nullptr;
  if (successor != nullptr) {
    *successor = std::move(next);
    return;
  }
  successor = &next;
  while (next != nullptr) std::exchange(next, nullptr).reset();
  successor = nullptr;
}

std::shared_ptr<PageCache::Epoch> PageCache::EvictOverBudget() {
  const size_t budget = GetPageBudget();
  if (used_bytes_ <= budget) return nullptr;
  // Evicts slightly more than necessary, to amortize the cost of starting an epoch.
  const size_t target = budget - budget / 64;
  while (used_bytes_ > target) {
    PageTable& table = *tables_.front();
    table.cache_.mutex_.AssertHeld();  // The table's cache is this one.
    if (clock_hand_ >= table.size()) {
      tables_.splice(tables_.end(), tables_, tables_.begin());
      clock_hand_ = 0;
      continue;
    }
    PageTable::Slot& slot = table.slots_[clock_hand_];
    Page& page = table.pages_[clock_hand_++];
    if (page.data() == nullptr || slot.used.exchange(false, std::memory_order_relaxed)) continue;
    slot.data.store(nullptr, std::memory_order_relaxed);
    used_bytes_ -= page.size();
    epoch_->evicted.push_back(std::exchange(page, Page()));
  }
  epoch_->next = std::make_shared<Epoch>();
  return std::exchange(epoch_, epoch_->next);
}

PageLease::PageLease(PageCache& cache) {
  const MutexLock lock(cache.mutex_);
  epoch_ = cache.epoch_;
}

PageTable::PageTable(PageCache& cache, std::vector<Page> pages, std::unique_ptr<PageFile> file,
                     const PageValidator* validator, uint64_t doc_count)
    : cache_(cache),
      file_(std::move(file)),
      validator_(validator),
      slots_(pages.size()),
      pages_(std::move(pages)),
      packer_(doc_count) {
  for (size_t i = 0; i < pages_.size(); ++i) {
    slots_[i].data = pages_[i].data();
    slots_[i].size = pages_[i].size();
  }
  size_t bytes = 0;
  for (const Page& page : pages_) bytes += page.size();
  if (file_ == nullptr) {
    reservation_.emplace(cache_, bytes);
    return;
  }
  std::shared_ptr<PageCache::Epoch> ended_epoch;
  const MutexLock lock(cache_.mutex_);
  cache_.used_bytes_ += bytes;
  list_position_ = cache_.tables_.insert(cache_.tables_.end(), this);
  ended_epoch = cache_.EvictOverBudget();
}

PageTable::~PageTable() {
  if (file_ == nullptr) return;
  const MutexLock lock(cache_.mutex_);
  for (const Page& page : pages_) cache_.used_bytes_ -= page.size();
  cache_.tables_.erase(list_position_);
}

absl::StatusOr<Page> PageTable::Read(uint32_t page_number) const {
  ASSIGN_OR_RETURN(Page page, file_->Read(page_number));
  Slot& slot = slots_[page_number];
  if (validator_ != nullptr && !slot.valid.load(std::memory_order_relaxed)) {
    RETURN_IF_ERROR(validator_->Validate(page_number, page.bytes()));
    slot.valid.store(true, std::memory_order_relaxed);
  }
  slot.size.store(page.size(), std::memory_order_relaxed);
  return page;
}

const char* PageTable::ReadIntoCache(uint32_t page_number, PageLease& lease) const {
  kPageMisses.Add();
  const bool is_first_read = slots_[page_number].size.load(std::memory_order_relaxed) == 0;
  absl::StatusOr<Page> read = Read(page_number);
  if (!read.ok()) {
    lease.Fail(read.status());
    return nullptr;
  }
  lease.meter().Charge(WorkMeter::kUnitsPerPoll / 8 + read->size());
  // Slab space is never reused, so it is only for pages that are unlikely to be evicted.
  const bool is_long_lived = is_first_read && cache_.free_bytes() > cache_.budget_bytes_ / 16;
  Page page = is_long_lived ? packer_.Copy(read->bytes()) : *std::move(read);
  std::shared_ptr<PageCache::Epoch> ended_epoch;
  const MutexLock lock(cache_.mutex_);
  Page& cached_page = pages_[page_number];
  if (cached_page.data() == nullptr) {
    cached_page = std::move(page);
    cache_.used_bytes_ += cached_page.size();
    slots_[page_number].used.store(true, std::memory_order_relaxed);
    slots_[page_number].data.store(cached_page.data(), std::memory_order_release);
  } else {
    page.Evict();
  }
  const char* const data = cached_page.data();
  ended_epoch = cache_.EvictOverBudget();
  return data;
}

absl::StatusOr<Page> PageTable::Copy(uint32_t page_number) const {
  const PageLease lease(cache_);
  MutexLock lock(cache_.mutex_);
  const std::string_view cached = pages_[page_number].bytes();
  lock.Unlock();
  return cached.data() != nullptr ? Page(cached) : Read(page_number);
}

}  // namespace fieldstone::shard
