#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "common/base/work_meter.h"
#include "shard/segment/page.h"

namespace fieldstone::shard {

class PageTable;
class PageValidator;

// Caches the pages of all stored segments of a process within a memory budget, with CLOCK eviction
// and epoch-based reclamation. A hit is one atomic load, with no lock and no reference count: a
// reader holds one PageLease for all its pages, and an evicted page is freed only after every
// earlier lease has ended. Thread-safe.
class PageCache {
 public:
  // Charges memory that is used elsewhere to the cache's budget, evicting pages if necessary. Not
  // thread-safe.
  class Reservation {
   public:
    explicit Reservation(PageCache& cache, size_t bytes = 0) : cache_(cache) { Resize(bytes); }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { Resize(0); }

    size_t bytes() const { return bytes_; }
    void Resize(size_t bytes);

   private:
    PageCache& cache_;
    size_t bytes_ = 0;
  };

  explicit PageCache(size_t budget_bytes);

  // The part of the budget that is not in use.
  size_t free_bytes() const;
  // Whether reservations exceed half of the budget.
  bool IsUnderMemoryPressure() const;

 private:
  friend class PageLease;
  friend class PageTable;

  // The interval between two evictions. It owns the pages evicted at its end, and keeps later
  // epochs alive, since its readers may also have used their pages.
  struct Epoch {
    ~Epoch();
    std::vector<Page> evicted;
    std::shared_ptr<Epoch> next;
  };

  // Evicts pages if they exceed their budget. Returns the epoch that ended, if any, which the
  // caller should release after unlocking.
  std::shared_ptr<Epoch> EvictOverBudget() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  size_t GetPageBudget() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t budget_bytes_;
  mutable Mutex mutex_;
  size_t used_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t reserved_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::shared_ptr<Epoch> epoch_ ABSL_GUARDED_BY(mutex_);
  // The CLOCK hand points to page `clock_hand_` of the front table.
  std::list<PageTable*> tables_ ABSL_GUARDED_BY(mutex_);
  size_t clock_hand_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Pins every page that is read through it, and records the first read error. It also meters the
// reader's work: an interrupt fails the lease as a read error does, so that no partial result is
// returned or cached. Not thread-safe.
class PageLease {
 public:
  explicit PageLease(PageCache& cache);

  const absl::Status& status() const { return meter_.status(); }
  // Records corruption that is detected in a page after it was read.
  void Fail(const absl::Status& cause) { meter_.Fail(cause); }
  WorkMeter& meter() { return meter_; }

 private:
  friend class PageTable;

  std::shared_ptr<PageCache::Epoch> epoch_;
  WorkMeter meter_;
};

// The pages of one segment. Thread-safe.
class PageTable {
 public:
  // `pages` has one element per page; empty ones are read from `file` on demand. If `file` is null,
  // all pages must be given, and they stay in memory under a reservation. Unless `validator` is
  // null, each page must pass it when it is first read.
  PageTable(PageCache& cache, std::vector<Page> pages, std::unique_ptr<PageFile> file,
            const PageValidator* validator, uint64_t doc_count);
  PageTable(const PageTable&) = delete;
  PageTable& operator=(const PageTable&) = delete;
  ~PageTable();

  // Returns the page's bytes, or null with the error recorded in `lease`.
  const char* Get(uint32_t page_number, PageLease& lease) const {
    Slot& slot = slots_[page_number];
    const char* const data = slot.data.load(std::memory_order_acquire);
    if (data == nullptr) [[unlikely]] {
      return ReadIntoCache(page_number, lease);
    }
    // Tested before the store, so that the cache line of a hot page stays shared among cores.
    if (!slot.used.load(std::memory_order_relaxed))
      slot.used.store(true, std::memory_order_relaxed);
    return data;
  }

  // Like Get(), but also returns the size.
  std::string_view View(uint32_t page_number, PageLease& lease) const {
    const char* const data = Get(page_number, lease);
    return {data, data == nullptr ? 0 : slots_[page_number].size.load(std::memory_order_relaxed)};
  }

  // The size of a page, without reading it: 0 if it has never been read.
  uint32_t GetKnownSize(uint32_t page_number) const {
    return slots_[page_number].size.load(std::memory_order_relaxed);
  }

  // Returns a copy of the page without caching it. For scans, which should neither fill the cache
  // nor hold a lease for long.
  absl::StatusOr<Page> Copy(uint32_t page_number) const;

  uint32_t size() const { return slots_.size(); }
  PageCache& cache() const { return cache_; }
  // Null for a segment that is only in memory.
  PageFile* file() const { return file_.get(); }

 private:
  friend class PageCache;

  struct Slot {
    std::atomic<const char*> data = nullptr;
    std::atomic<bool> used = false;
    // These remain valid after eviction, since the file is immutable.
    std::atomic<bool> valid = false;
    std::atomic<uint32_t> size = 0;
  };

  absl::StatusOr<Page> Read(uint32_t page_number) const;
  const char* ReadIntoCache(uint32_t page_number, PageLease& lease) const;

  PageCache& cache_;
  const std::unique_ptr<PageFile> file_;
  const PageValidator* const validator_;
  mutable std::vector<Slot> slots_;
  // Owns the pages that `slots_` point to.
  mutable std::vector<Page> pages_ ABSL_GUARDED_BY(cache_.mutex_);
  mutable PagePacker packer_;
  std::list<PageTable*>::iterator list_position_;
  std::optional<PageCache::Reservation> reservation_;
};

}  // namespace fieldstone::shard
