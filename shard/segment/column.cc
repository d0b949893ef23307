#include "shard/segment/column.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "common/base/status_macros.h"

namespace fieldstone::shard {
namespace {

using AddPage = std::function<absl::Status(std::string_view)>;
using ColumnEntries = std::span<const std::pair<uint32_t, uint32_t>>;

constexpr uint32_t kValuesPerPage = ColumnLayout::kValuesPerPage;
constexpr size_t kOffsetBytes = sizeof(uint32_t);

absl::Status WriteOrdinals(const ColumnLayout& layout, ColumnEntries entries,
                           const AddPage& add_page) {
  auto next = entries.begin();
  for (uint32_t index = 0; index < layout.first_values - layout.first_ordinals; ++index) {
    std::string counts;
    std::string ordinals;
    const auto append = [&](uint32_t ordinal) {
      ordinals.append(reinterpret_cast<const char*>(&ordinal), layout.width);
    };
    const auto count = [&] {
      if (layout.repeated) Append(counts, static_cast<uint32_t>(ordinals.size() / layout.width));
    };
    const uint32_t first = index * ColumnLayout::kDocumentsPerPage;
    for (uint32_t doc_id = first; doc_id < first + layout.CountDocumentsInPage(index); ++doc_id) {
      count();
      if (!layout.repeated && (next == entries.end() || next->first != doc_id)) append(0);
      for (; next != entries.end() && next->first == doc_id; ++next) append(next->second);
    }
    count();
    RETURN_IF_ERROR(add_page(counts + ordinals));
  }
  return absl::OkStatus();
}

absl::Status WriteValues(std::span<const std::string_view> values, const AddPage& add_page) {
  for (size_t first = 0; first < values.size(); first += kValuesPerPage) {
    const auto page_values =
        values.subspan(first, std::min<size_t>(kValuesPerPage, values.size() - first));
    std::string page((page_values.size() + 1) * kOffsetBytes, '\0');
    for (size_t i = 0; i <= page_values.size(); ++i) {
      Store(&page[i * kOffsetBytes], static_cast<uint32_t>(page.size()));
      if (i < page_values.size()) page.append(page_values[i]);
    }
    RETURN_IF_ERROR(add_page(page));
  }
  return absl::OkStatus();
}

// Whether `page` starts with `count` + 1 offsets that ascend from `first` to `last`.
bool HasAscendingOffsets(std::string_view page, size_t count, size_t first, size_t last) {
  size_t offset = first;
  for (size_t i = 0; i <= count; ++i) {
    const auto next = Load<uint32_t>(&page[i * kOffsetBytes]);
    if (next < offset || (i == 0 && next != first)) return false;
    offset = next;
  }
  return offset == last;
}

}  // namespace

std::string_view Column::GetValue(uint32_t ordinal) const {
  const char* const page =
      segment_.pages().Get(layout_.first_values + (ordinal - 1) / kValuesPerPage, lease_);
  if (page == nullptr) return {};
  const char* const bounds = page + (ordinal - 1) % kValuesPerPage * kOffsetBytes;
  return {page + Load<uint32_t>(bounds), page + Load<uint32_t>(bounds + kOffsetBytes)};
}

uint32_t Column::LowerBound(std::string_view value) const {
  const auto ordinals = std::views::iota(1U, value_count() + 1);
  const auto is_below = [&](uint32_t ordinal) { return GetValue(ordinal) < value; };
  return 1 +
         static_cast<uint32_t>(std::ranges::partition_point(ordinals, is_below) - ordinals.begin());
}

absl::Status ColumnBuilder::AddFrom(const Segment& segment, int attribute,
                                    std::span<const uint32_t> doc_id_map) {
  PageLease lease(segment.pages().cache());
  const Column column(segment, attribute, lease);
  std::vector<uint32_t> handles(column.value_count() + 1, kNoPosting);
  for (uint32_t doc_id = 0; doc_id < doc_id_map.size() && lease.status().ok(); ++doc_id) {
    if (doc_id_map[doc_id] == kNoPosting) continue;
    column.ForEachOrdinal(doc_id, [&](uint32_t ordinal) {
      if (handles[ordinal] == kNoPosting) handles[ordinal] = AddValue(column.GetValue(ordinal));
      AddDocumentValue(doc_id_map[doc_id], handles[ordinal]);
    });
  }
  return lease.status();
}

absl::StatusOr<storage::v1::ColumnInfo> ColumnBuilder::Write(uint32_t doc_count,
                                                             const AddPage& add_page) && {
  std::vector<std::string_view> distinct;
  std::vector<uint32_t> ordinals(values_.size());
  for (const uint32_t handle :
       SortIndexesByBytes(values_.size(), [this](uint32_t i) { return values_[i]; })) {
    if (distinct.empty() || distinct.back() != values_[handle]) distinct.push_back(values_[handle]);
    ordinals[handle] = distinct.size();
  }
  for (auto& [doc_id, value] : entries_) value = ordinals[value];
  if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
  entries_.erase(std::ranges::unique(entries_).begin(), entries_.end());

  storage::v1::ColumnInfo info;
  info.set_values(distinct.size());
  info.set_repeated(std::ranges::adjacent_find(
                        entries_, {}, &std::pair<uint32_t, uint32_t>::first) != entries_.end());
  RETURN_IF_ERROR(WriteOrdinals(ColumnLayout(doc_count, info, 0), entries_, add_page));
  RETURN_IF_ERROR(WriteValues(distinct, add_page));
  return info;
}

bool IsValidColumnPage(const ColumnLayout& layout, uint32_t index, std::string_view page) {
  const uint32_t ordinal_pages = layout.first_values - layout.first_ordinals;
  if (index >= ordinal_pages) {
    const size_t count =
        std::min(kValuesPerPage, layout.values - (index - ordinal_pages) * kValuesPerPage);
    const size_t table = (count + 1) * kOffsetBytes;
    return page.size() >= table && HasAscendingOffsets(page, count, table, page.size());
  }
  const size_t doc_count = layout.CountDocumentsInPage(index);
  const size_t table = layout.repeated ? (doc_count + 1) * kOffsetBytes : 0;
  if (page.size() < table) return false;
  const size_t count = (page.size() - table) / layout.width;
  if (layout.repeated ? !HasAscendingOffsets(page, doc_count, 0, count) : count != doc_count)
    return false;
  uint32_t min_ordinal = UINT32_MAX;
  uint32_t max_ordinal = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t ordinal = Load<uint32_t>(page.data() + table + i * layout.width) & layout.mask;
    min_ordinal = std::min(min_ordinal, ordinal);
    max_ordinal = std::max(max_ordinal, ordinal);
  }
  return max_ordinal <= layout.values && (!layout.repeated || min_ordinal > 0);
}

}  // namespace fieldstone::shard
