#include "shard/segment/page_validator.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status_macros.h"
#include "gtest/gtest.h"
#include "tests/shard/fixtures/segment_bytes.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::shard {
namespace {

using absl::StatusCode;
using Info = storage::v1::SegmentInfo;

// Two blocks, of which the second ends within a range.
constexpr uint32_t kDocuments = kBlockDocuments + 100;
constexpr int kFields = 4;

const SegmentBytes& GetValidSegment() {
  static const SegmentBytes kValidSegment = SegmentBytes::Sample(kDocuments);
  return kValidSegment;
}

absl::Status ValidatePages(const SegmentBytes& bytes) {
  const PageValidator validator(bytes.info);
  for (uint32_t number = 0; number < bytes.pages.size(); ++number) {
    const Page page(bytes.pages[number]);
    RETURN_IF_ERROR(validator.Validate(number, {page.data(), page.size()}));
  }
  return absl::OkStatus();
}

std::string& GetTermsPage(SegmentBytes& bytes) { return bytes.pages[bytes.layout().terms(0)]; }
RangeIndex GetRangeIndex(const SegmentBytes& bytes, const char* term) {
  return bytes.Record(term).list.index();
}

TEST(PageValidatorTest, AcceptsValidSegments) {
  for (const uint32_t documents : {1U, 9U, 64U, 1024U, kBlockDocuments, kDocuments}) {
    const SegmentBytes bytes = SegmentBytes::Sample(documents);
    EXPECT_OK(ValidateSegmentInfo(bytes.info, kFields));
    EXPECT_OK(ValidatePages(bytes));
  }
}

TEST(PageValidatorTest, RejectsInvalidSegmentInfo) {
  const std::vector<std::pair<const char*, std::function<void(Info&)>>> cases = {
      {"totals.documents is", [](Info& i) { i.mutable_totals()->set_documents(0); }},
      {"totals.documents is", [](Info& i) { i.mutable_totals()->set_documents(1ULL << 32 | 1); }},
      {"sequence numbers", [](Info& i) { i.set_end_sequence(0); }},
      {"sequence numbers", [](Info& i) { i.set_first_sequence(2); }},
      {"metadata: totals {", [](Info& i) { i.mutable_totals()->add_field_length(1); }},
      {"metadata: totals {", [](Info& i) { i.mutable_totals()->set_field_documents(0, 0); }},
      {"impact_totals {", [](Info& i) { i.clear_impact_totals(); }},
      {"widths", [](Info& i) { i.mutable_length_widths()->pop_back(); }},
      {"widths", [](Info& i) { i.mutable_length_widths()->front() = '\xff'; }},
      {"widths", [](Info& i) { i.mutable_length_widths()->back() = 23; }},
      {"term_pages is 2147483648, expected 0 to 524288",
       [](Info& i) { i.set_term_pages(1U << 31); }},
      {"dictionary", [](Info& i) { i.set_dictionary_slots(0); }},
      {"dictionary", [](Info& i) { i.set_dictionary_slots(1ULL << 44); }}};
  for (const auto& [message, corrupt] : cases) {
    Info info = GetValidSegment().info;
    corrupt(info);
    EXPECT_THAT(ValidateSegmentInfo(info, kFields), FailsWith(StatusCode::kDataLoss, message));
  }
}

TEST(PageValidatorTest, ReportsTheCauseAndOffsetOfCorruption) {
  using Bytes = SegmentBytes;
  const std::vector<std::pair<const char*, std::function<void(Bytes&)>>> cases = {
      {"segment 7, page 0 (ids) is damaged at offset 8: a sequence number",
       [](Bytes& b) { b.pages[0][8] = 1; }},
      {"page 1 (ids) is damaged at offset 100: the page is too short",
       [](Bytes& b) { b.pages[1].resize(100); }},
      {"the first id does not start", [](Bytes& b) { ++b.pages[0][8192]; }},
      {"an id's size", [](Bytes& b) { b.pages[0][8192 + 7] = 1; }},
      {"the last id does not end", [](Bytes& b) { b.pages[0].pop_back(); }},
      {"page 6 (lengths)", [](Bytes& b) { b.pages[6].pop_back(); }},
      {"page 7 (terms) is damaged at offset 0: the page has no term",
       [](Bytes& b) { GetTermsPage(b).clear(); }},
      {"a term is empty", [](Bytes& b) { GetTermsPage(b)[0] = 0; }},
      {"a varint is unterminated", [](Bytes& b) { GetTermsPage(b).replace(5, 5, 5, '\x80'); }},
      {"number of postings", [](Bytes& b) { GetTermsPage(b)[6] = 0x7f; }},
      {"wider than 32", [](Bytes& b) { GetTermsPage(b)[9] = 33; }},
      {"counts run past", [](Bytes& b) { GetTermsPage(b).pop_back(); }},
      {"a list runs past",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "wall").block_impacts - 4, ~0U); }},
      {"too short for its postings",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "wall").block_impacts - 4, 0U); }},
      {"out of order or out of range", [](Bytes& b) { Overwrite(b.Record("rare").rows - 6, 0U); }},
      {"out of order or out of range",
       [](Bytes& b) { Overwrite(b.Record("rare").rows - 6, kDocuments); }},
      {"an empty block",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "moss").blocks + 16, uint64_t{0}); }},
      {"inconsistent with the preceding blocks",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "moss").blocks + 24, 1U); }},
      {"a block's number",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "moss").tables + 64, uint16_t{1}); }},
      {"a range's size",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "moss").tables + 66, uint16_t{0}); }},
      {"invalid bitmap or invalid document offsets",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "moss").leaves + 3, '\x40'); }},
      {"invalid bitmap or invalid document offsets",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "moss").leaves + 1, '\0'); }},
      {"invalid bitmap or invalid document offsets",
       [](Bytes& b) { Overwrite(GetRangeIndex(b, "wall").leaves, '\xff'); }},
      {"exceeds the segment's document count",
       [](Bytes& b) {
         Overwrite(GetRangeIndex(b, "stone").leaf(65).bytes, (uint64_t{1} << 37) - 2);
       }},
      {"page 9 (dictionary)", [](Bytes& b) { b.pages[9].pop_back(); }},
      {"does not exist", [](Bytes& b) { b.Slot("moss").term_page = 1; }}};
  for (const auto& [message, corrupt] : cases) {
    SegmentBytes bytes = GetValidSegment();
    corrupt(bytes);
    EXPECT_THAT(ValidatePages(bytes), FailsWith(StatusCode::kDataLoss, message));
  }
}

TEST(PageValidatorTest, RejectsOffsetsThatDoNotStartARecord) {
  const PageValidator validator(GetValidSegment().info);
  const uint32_t number = GetValidSegment().layout().terms(0);
  const Page page(GetValidSegment().pages[number]);
  const std::string_view bytes(page.data(), page.size());
  const uint32_t offset = GetValidSegment().Record("wall").page_offset;
  EXPECT_OK(validator.ValidateRecord(number, bytes, offset));
  for (const size_t wrong : {offset + size_t{1}, page.size() - 1, page.size(), size_t{1} << 20}) {
    EXPECT_THAT(validator.ValidateRecord(number, bytes, wrong),
                FailsWith(StatusCode::kDataLoss, "page 7 (terms)"));
  }
}

}  // namespace
}  // namespace fieldstone::shard
