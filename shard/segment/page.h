#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/mutex.h"
#include "shard/segment/bytes.h"

namespace fieldstone::shard {

class Slab;

// The unit in which segments are stored and cached. It owns its bytes, which are followed by
// kReadPadding zeros.
class Page {
 public:
  Page() = default;
  explicit Page(std::string_view bytes);

  // Null for a page made by the default constructor.
  const char* data() const { return data_.get(); }
  size_t size() const { return size_; }
  std::string_view bytes() const { return {data_.get(), size_}; }

  // Frees the page's memory now, even if it shares a slab with pages that remain.
  void Evict();

 private:
  friend class PagePacker;

  struct Deleter {
    void operator()(const char* data) const {
      if (slab == nullptr) delete[] data;
    }
    // Null for a page on the heap.
    std::shared_ptr<const Slab> slab;
  };

  Page(std::string_view bytes, char* buffer, Deleter deleter);

  std::unique_ptr<char, Deleter> data_;
  size_t size_ = 0;
};

// Allocates the pages of one segment. Those of a large segment share slabs. Thread-safe.
class PagePacker {
 public:
  explicit PagePacker(uint64_t doc_count);

  Page Copy(std::string_view bytes);

 private:
  const bool uses_slabs_;
  Mutex mutex_;
  // The pages own the slab, so it is unmapped with the last of them.
  std::weak_ptr<Slab> current_slab_ ABSL_GUARDED_BY(mutex_);
};

// The persistent copy of one segment's pages. Thread-safe.
class PageFile {
 public:
  virtual ~PageFile() = default;

  virtual uint64_t id() const = 0;
  virtual absl::StatusOr<Page> Read(uint32_t page_number) const = 0;

  // Schedules the file for removal when this object is destroyed.
  virtual void Discard() = 0;
};

// Writes the pages of a new segment, in order. Nothing persists unless Finish() succeeds.
class PageFileWriter {
 public:
  virtual ~PageFileWriter() = default;

  virtual absl::Status Add(std::string_view page) = 0;
  // Returns once the pages are durable.
  virtual absl::StatusOr<std::unique_ptr<PageFile>> Finish() = 0;
};

}  // namespace fieldstone::shard
