#include "shard/segment/page.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"

namespace fieldstone::shard {
namespace {

bool IsResident(const char* address) {
  const char* const start = address - reinterpret_cast<uintptr_t>(address) % sysconf(_SC_PAGESIZE);
  unsigned char flags = 0;
  return mincore(const_cast<char*>(start), 1, &flags) == 0 && (flags & 1) != 0;
}

TEST(PagePackerTest, EvictionReleasesMemoryAndPreservesAdjacentPages) {
  PagePacker packer(/*doc_count=*/1'000'000);
  std::vector<std::string> texts;
  std::vector<Page> pages;
  // Each of the last two sizes exceeds the free space of the current slab.
  for (const size_t size : {0, 300'001, 300'000, 327'616, 400'001, 4032, 67'000'000, 70'000'000}) {
    texts.emplace_back(size, static_cast<char>('a' + texts.size()));
    pages.push_back(packer.Copy(texts.back()));
  }
  for (const size_t evicted : {2, 4}) {
    const std::string_view evicted_bytes = pages[evicted].bytes();
    EXPECT_TRUE(IsResident(evicted_bytes.begin()) && IsResident(evicted_bytes.end()));
    pages[evicted].Evict();
    EXPECT_FALSE(IsResident(evicted_bytes.begin()) || IsResident(evicted_bytes.end()));
    EXPECT_EQ(pages[evicted].data(), nullptr);
  }
  for (const size_t kept : {0, 1, 3, 5, 6, 7}) {
    const Page& page = pages[kept];
    EXPECT_TRUE(page.bytes() == texts[kept]) << kept;
    EXPECT_EQ(std::count(page.bytes().end(), page.bytes().end() + kReadPadding, 0), kReadPadding);
  }
}

}  // namespace
}  // namespace fieldstone::shard
