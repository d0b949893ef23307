#include "shard/segment/record_encoder.h"

#include <array>

#include "common/base/varint.h"

namespace fieldstone::shard {

void RecordEncoder::Append(std::string_view term, const PackedPostings& postings,
                           uint32_t positions_offset, std::string& out) const {
  out.push_back(static_cast<char>(term.size()));
  out.append(term);
  std::array<char, 3 * kMaxVarintBytes> numbers;
  char* end = numbers.data();
  WriteVarint(end, postings.documents.size());
  WriteVarint(end, titles_.documents.size());
  WriteVarint(end, positions_offset);
  out.append(numbers.data(), end - numbers.data());
  out.append(postings.layout.widths());
  ImpactList::Encode(postings.documents, impacts_, block_count_, out);
  ImpactList::Encode(titles_.documents, titles_.bytes, block_count_, out);
  out.append(postings.rows, postings.documents.size() * postings.layout.row_bytes());
}

}  // namespace fieldstone::shard
