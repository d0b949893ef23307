#include "shard/index/inverter.h"

#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/status_macros.h"
#include "common/schema/document.h"
#include "shard/segment/segment_builder.h"

namespace fieldstone::shard {

absl::StatusOr<std::vector<std::shared_ptr<const Segment>>> InvertDocuments(
    const DocumentSnapshot& documents, uint64_t first_sequence, const SegmentSet& segment_set,
    size_t min_stored_bytes, absl::FunctionRef<absl::Status()> poll) {
  // A refresh can exceed its size limit by one batch. Only recovery and very large batches need
  // several segments.
  const size_t max_bytes = segment_set.context().segment_source_bytes() * 3 / 2;
  PageCache::Reservation memory(segment_set.context().resources.page_cache());
  DocumentParser parser(segment_set.schema());
  std::vector<std::shared_ptr<const Segment>> segments;
  std::optional<SegmentBuilder> builder;
  size_t bytes = 0;

  const auto finish_segment = [&]() -> absl::Status {
    const bool store = std::exchange(bytes, 0) >= min_stored_bytes;
    ASSIGN_OR_RETURN(auto segment,
                     std::move(*builder).Build(segment_set.MakeWriterOptions(store, {}), poll));
    segments.push_back(std::move(segment));
    builder.reset();
    return absl::OkStatus();
  };
  absl::Status status = documents.Scan(
      first_sequence, [&](uint64_t sequence, std::string_view id, std::string_view json) {
        RETURN_IF_ERROR(poll());
        const absl::StatusOr<const ParsedDocument*> document = parser.Parse(json);
        if (!document.ok()) {
          return absl::DataLossError(absl::StrCat("the stored document '", std::string(id),
                                                  "' is damaged: ", document.status().message()));
        }
        bytes += json.size() + kBytesPerDocument;
        constexpr size_t kReservationStep = 1 << 20;
        if (const size_t required_bytes = bytes * Resources::kBuilderBytesPerSourceByte;
            required_bytes > memory.bytes()) {
          memory.Resize(required_bytes + kReservationStep);
        }
        if (!builder) builder.emplace(segment_set.schema());
        builder->Add(sequence, id, **document);
        return bytes >= max_bytes ? finish_segment() : absl::OkStatus();
      });
  if (status.ok() && builder) status = finish_segment();
  if (status.ok()) return segments;
  for (const std::shared_ptr<const Segment>& segment : segments) segment->DiscardFile();
  return status;
}

}  // namespace fieldstone::shard
