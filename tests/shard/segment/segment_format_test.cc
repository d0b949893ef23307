#include <algorithm>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "shard/segment/impact_list.h"
#include "shard/segment/kernels/kernel_dispatch.h"
#include "shard/segment/packed_rows.h"

namespace fieldstone::shard {
namespace {

TEST(PackedRowsTest, ReadsBackColumnsOfEveryWidth) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    const int columns = 1 + static_cast<int>(random() % kMaxColumns);
    Row bits{};
    for (uint32_t& width : bits) width = random() % 33;
    std::vector<uint32_t> values(size_t{7} * columns);
    for (size_t i = 0; i < values.size(); ++i) values[i] = random() % (1ULL << bits[i % columns]);

    const std::string widths = PackedRows::ComputeWidths(values, columns);
    const PackedRows layout(widths);
    std::string bytes;
    layout.Pack(values, bytes);
    ASSERT_EQ(bytes.size(), 7 * layout.row_bytes());
    AppendZeros(bytes, kReadPadding);
    std::vector<uint32_t> read(values.size());
    for (size_t row = 0; row < 7; ++row) {
      layout.Unpack(&bytes[row * layout.row_bytes()], &read[row * columns]);
    }
    ASSERT_EQ(read, values);
  }
}

TEST(ImpactListTest, ReadsBackListsOfEveryDensity) {
  constexpr uint32_t kBlocks = 3;
  std::vector<uint32_t> all(size_t{kBlocks} * kBlockDocuments);
  std::iota(all.begin(), all.end(), 0);
  std::mt19937 random(1);
  for (const size_t count : {1, 9, 10, 11, 99, 100, 1000, 1500, 6000, 12288}) {
    SCOPED_TRACE(count);
    Impacts written;
    std::ranges::sample(all, std::back_inserter(written.documents), static_cast<int>(count),
                        random);
    for (size_t i = 0; i < count; ++i) written.bytes.push_back(1 + random() % kMaxImpact);
    std::string bytes;
    ImpactList::Encode(written.documents, written.bytes, kBlocks, bytes);
    AppendZeros(bytes, kReadPadding);
    const ImpactList list(bytes.data(), count, kBlocks);
    EXPECT_EQ(list.end(), bytes.data() + bytes.size() - kReadPadding);

    Impacts read;
    list.ForEach([&](uint32_t document, uint8_t impact) { read.Add(document, impact); });
    EXPECT_EQ(read.documents, written.documents);
    EXPECT_EQ(read.bytes, written.bytes);
    std::vector<uint32_t> decoded;
    EXPECT_TRUE(std::ranges::equal(list.DecodeDocuments(decoded), written.documents));

    std::vector<uint32_t> postings(all.size(), kNoPosting);
    for (size_t i = 0; i < count; ++i) postings[written.documents[i]] = i;
    Impacts filtered{all, std::vector<uint8_t>(all.size())};
    list.Filter(filtered);
    EXPECT_EQ(filtered.documents, written.documents);
    for (const Kernels* kernels : GetSupportedKernels()) {
      std::string scratch;
      std::vector<uint32_t> located(all.size());
      kernels->locate(list.GetOrBuildIndex(scratch), all.data(), all.size(), located.data());
      EXPECT_EQ(located, postings) << kernels->name;
    }

    std::ranges::sort(written.bytes, std::greater());
    for (const auto& [rank, stored] :
         {std::pair(1U, 10U), std::pair(10U, 10U), std::pair(11U, 100U), std::pair(1000U, 1000U),
          std::pair(1001U, 100'000U)}) {
      EXPECT_EQ(list.GetImpactAtRank(rank), stored <= count ? written.bytes[stored - 1] : 0)
          << rank;
    }
  }
}

}  // namespace
}  // namespace fieldstone::shard
