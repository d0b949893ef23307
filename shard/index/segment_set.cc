#include "shard/index/segment_set.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "common/text/analyzer_version.h"
#include "shard/index/df_deltas.h"
#include "shard/segment/format_compatibility.h"
#include "shard/segment/page_validator.h"
#include "spdlog/spdlog.h"

namespace fieldstone::shard {
namespace {

// About eleven seconds of continuous writes at the default refresh interval.
constexpr size_t kHistoryLength = 16;

// Lists the segments before the first in-memory one, since recovery resumes from a single sequence
// number.
storage::v1::Manifest BuildManifest(std::span<const LiveSegment> segments) {
  storage::v1::Manifest manifest;
  manifest.set_segment_format(kSegmentFormat);
  manifest.set_analyzer_version(GetAnalyzerVersion());
  for (const LiveSegment& live : segments) {
    if (!live.segment->is_stored()) break;
    *manifest.add_segments() = live.segment->info();
  }
  return manifest;
}

// Returns FAILED_PRECONDITION if the segments of `manifest` must be rebuilt from the documents.
absl::Status CheckManifestIsCompatible(const storage::v1::Manifest& manifest) {
  if (!IsReadableSegmentFormat(manifest.segment_format())) {
    return absl::FailedPreconditionError(absl::StrCat("the segments have format version ",
                                                      manifest.segment_format(), ", expected ",
                                                      kSegmentFormat));
  }
  if (manifest.analyzer_version() != GetAnalyzerVersion()) {
    return absl::FailedPreconditionError(absl::StrCat("the segments have analyzer version '",
                                                      manifest.analyzer_version(), "', expected '",
                                                      GetAnalyzerVersion(), "'"));
  }
  return absl::OkStatus();
}

// Appends the sequence numbers of the documents that are live in `before` and not in `now`.
absl::Status AppendDeletedSince(const LiveSegment& before, const LiveSegment& now,
                                std::vector<uint64_t>& sequences) {
  if (before.deletions == now.deletions) return absl::OkStatus();
  PageLease lease(now.segment->pages().cache());
  for (uint32_t document = 0; document < now.segment->doc_count(); ++document) {
    if (!now.IsLive(document) && before.IsLive(document)) {
      sequences.push_back(now.segment->GetSequence(document, lease));
    }
  }
  return lease.status();
}

}  // namespace

SegmentSet::SegmentSet(const ShardContext& context, std::shared_ptr<const Schema> schema,
                       DocumentStore& documents)
    : context_(context),
      schema_(std::move(schema)),
      documents_(documents),
      generation_(GenerateRandomId() / 2 + 1),
      profile_(Profile::Default(*schema_)) {}

absl::StatusOr<std::vector<LiveSegment>> SegmentSet::Open(
    const storage::v1::Manifest& manifest) const {
  if (!manifest.segments().empty()) RETURN_IF_ERROR(CheckManifestIsCompatible(manifest));
  std::vector<LiveSegment> segments;
  for (const storage::v1::SegmentInfo& info : manifest.segments()) {
    if (!context_.segment_store.Has(info.id()))
      return absl::DataLossError(FormatSegmentName(info) + " is missing or damaged");
    if (info.columns_size() != std::ssize(schema_->attributes())) {
      return absl::DataLossError(absl::StrCat(FormatSegmentName(info), " has ", info.columns_size(),
                                              " attribute columns, expected ",
                                              schema_->attributes().size()));
    }
    ASSIGN_OR_RETURN(const Profile profile, Profile::FromProto(info.impact_profile(), *schema_));
    LiveSegment live;
    ASSIGN_OR_RETURN(live.segment, Segment::Open(info, profile, context_.resources.page_cache(),
                                                 context_.segment_store.Open(info.id())));
    RETURN_IF_ERROR(CheckSegmentIsCurrent(*live.segment, manifest.segment_format(), *schema_));
    ASSIGN_OR_RETURN(const std::vector<uint64_t> deleted,
                     documents_.ReadTombstones(info.first_sequence(), info.end_sequence()));
    RETURN_IF_ERROR(live.Delete(deleted));
    segments.push_back(std::move(live));
  }
  return segments;
}

absl::StatusOr<uint64_t> SegmentSet::Load() {
  const MutexLock lock(change_mutex_);
  ASSIGN_OR_RETURN(const storage::v1::Manifest manifest, documents_.ReadManifest());
  absl::StatusOr<std::vector<LiveSegment>> segments = Open(manifest);
  if (absl::IsFailedPrecondition(segments.status()) || absl::IsDataLoss(segments.status())) {
    spdlog::log(absl::IsDataLoss(segments.status()) ? spdlog::level::warn : spdlog::level::info,
                "rebuilding an index in {} from its stored documents: {}",
                context_.database.directory().path().string(),
                std::string(segments.status().message()));
    RETURN_IF_ERROR(documents_.CommitManifest(BuildManifest({}), {}));
    segments.emplace();
  }
  RETURN_IF_ERROR(segments.status());
  const uint64_t end = segments->empty() ? 1 : segments->back().segment->info().end_sequence();
  InstallSnapshot(*std::move(segments), documents_.TakeSnapshot());
  return end;
}

Profile SegmentSet::profile() const {
  const MutexLock lock(serving_mutex_);
  return profile_;
}

void SegmentSet::SetProfile(const Profile& profile) {
  const MutexLock lock(serving_mutex_);
  profile_ = profile;
}

std::shared_ptr<const Snapshot> SegmentSet::Acquire() const {
  const MutexLock lock(serving_mutex_);
  return serving_;
}

void SegmentSet::InstallSnapshot(std::vector<LiveSegment> segments,
                                 std::shared_ptr<const DocumentSnapshot> documents) {
  auto next = std::make_shared<const Snapshot>(schema_, context_.resources, generation_,
                                               std::move(segments), std::move(documents), history_);
  const MutexLock lock(serving_mutex_);
  serving_.swap(next);
}

SegmentWriterOptions SegmentSet::MakeWriterOptions(bool store,
                                                   std::span<const LiveSegment> replaced) const {
  const std::shared_ptr<const Snapshot> snapshot = Acquire();
  Totals other_totals;
  for (const LiveSegment& live : snapshot->segments()) {
    if (std::ranges::find(replaced, live.segment, &LiveSegment::segment) == replaced.end()) {
      other_totals += live.ComputeLiveTotals();
    }
  }
  // A segment of new documents will soon be merged into another, and so will a small one.
  constexpr uint64_t kSmallSegmentDocuments = 1 << 14;
  const bool is_short_lived =
      replaced.empty() || ComputeLiveTotals(replaced).documents <
                              std::min(kSmallSegmentDocuments, other_totals.documents / 8);
  using Compression = SegmentStore::Compression;
  const Compression compression = is_short_lived ? Compression::kFast : Compression::kSmall;
  return {.cache = context_.resources.page_cache(),
          .file = store ? context_.segment_store.Create(compression) : nullptr,
          .preload = context_.options.preload,
          .other_totals = other_totals,
          .profile = profile()};
}

absl::Status SegmentSet::Publish(std::span<const std::shared_ptr<const Segment>> added,
                                 std::span<const uint64_t> deleted,
                                 std::shared_ptr<const DocumentSnapshot> documents,
                                 CpuThrottle& throttle) {
  std::shared_ptr<const v1::DfDeltas> changes =
      df_history_enabled_ ? ComputeDfDeltas(*Acquire(), added, deleted, throttle) : nullptr;
  const MutexLock lock(change_mutex_);
  std::vector<LiveSegment> segments = Acquire()->segments();
  for (LiveSegment& live : segments) RETURN_IF_ERROR(live.Delete(deleted));
  for (const std::shared_ptr<const Segment>& segment : added) segments.push_back({segment});
  if (std::ranges::any_of(added, &Segment::is_stored)) {
    // After a failure, recovery only has more documents to index. The database logs the error.
    documents_.CommitManifest(BuildManifest(segments), {}).IgnoreError();
  }
  if (deleted_during_rebuild_)
    deleted_during_rebuild_->insert(deleted_during_rebuild_->end(), deleted.begin(), deleted.end());
  ++generation_;
  if (history_.size() == kHistoryLength) history_.erase(history_.begin());
  history_.push_back(std::move(changes));
  if (history_.back() == nullptr) history_.clear();
  InstallSnapshot(std::move(segments), std::move(documents));
  return absl::OkStatus();
}

absl::Status SegmentSet::Rebuild(
    absl::FunctionRef<
        absl::StatusOr<std::vector<std::shared_ptr<const Segment>>>(const DocumentSnapshot&)>
        build) {
  MutexLock lock(change_mutex_);
  const std::shared_ptr<const Snapshot> old = Acquire();
  deleted_during_rebuild_.emplace();
  lock.Unlock();
  const auto built = build(*old->documents());
  lock.Lock();
  const std::vector<uint64_t> deleted = *std::exchange(deleted_during_rebuild_, std::nullopt);
  RETURN_IF_ERROR(built.status());

  const std::shared_ptr<const Snapshot> current = Acquire();
  std::vector<LiveSegment> segments;
  for (const std::shared_ptr<const Segment>& segment : *built) {
    RETURN_IF_ERROR(segments.emplace_back(LiveSegment{segment}).Delete(deleted));
  }
  segments.insert(segments.end(), current->segments().begin() + std::ssize(old->segments()),
                  current->segments().end());
  RETURN_IF_ERROR(documents_.CommitManifest(BuildManifest(segments), {}));
  for (const LiveSegment& live : old->segments()) live.segment->DiscardFile();
  // The old segments' statistics may have been corrupt, so brokers must fetch them again.
  ++generation_;
  history_.clear();
  InstallSnapshot(std::move(segments), current->documents());
  return absl::OkStatus();
}

void SegmentSet::RenewSnapshot(std::shared_ptr<const DocumentSnapshot> documents) {
  const MutexLock lock(change_mutex_);
  InstallSnapshot(Acquire()->segments(), std::move(documents));
}

absl::StatusOr<std::vector<uint64_t>> SegmentSet::FindObsoleteTombstones(
    uint64_t first, uint64_t end, const Segment* merged) const {
  ASSIGN_OR_RETURN(std::vector<uint64_t> obsolete, documents_.ReadTombstones(first, end));
  if (merged == nullptr) return obsolete;
  PageLease lease(merged->pages().cache());
  std::erase_if(obsolete, [&](uint64_t sequence) {
    return merged->FindSequence(sequence, lease).has_value();
  });
  RETURN_IF_ERROR(lease.status());
  return obsolete;
}

absl::Status SegmentSet::Replace(std::span<const LiveSegment> inputs,
                                 const std::shared_ptr<const Segment>& merged) {
  const MutexLock lock(change_mutex_);
  const std::shared_ptr<const Snapshot> current = Acquire();
  const std::vector<LiveSegment>& before = current->segments();
  const auto first = std::ranges::find(before, inputs.front().segment, &LiveSegment::segment);
  const auto end = first + std::ssize(inputs);

  std::vector<LiveSegment> segments(before.begin(), first);
  const uint64_t first_sequence =
      segments.empty() ? 0 : segments.back().segment->info().end_sequence();
  if (merged != nullptr) {
    std::vector<uint64_t> deleted;
    auto now = first;
    for (const LiveSegment& input : inputs)
      RETURN_IF_ERROR(AppendDeletedSince(input, *now++, deleted));
    RETURN_IF_ERROR(segments.emplace_back(LiveSegment{merged}).Delete(deleted));
  }
  segments.insert(segments.end(), end, before.end());

  if (merged == nullptr || merged->is_stored()) {
    ASSIGN_OR_RETURN(
        const std::vector<uint64_t> obsolete,
        FindObsoleteTombstones(first_sequence, inputs.back().segment->info().end_sequence(),
                               merged.get()));
    RETURN_IF_ERROR(documents_.CommitManifest(BuildManifest(segments), obsolete));
  }
  for (const LiveSegment& input : inputs) input.segment->DiscardFile();
  InstallSnapshot(std::move(segments), current->documents());
  return absl::OkStatus();
}

}  // namespace fieldstone::shard
