#include "indexer/loader/page_loader.h"

#include <algorithm>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status_macros.h"
#include "indexer/formats/page_file.h"
#include "indexer/formats/unpublished.h"

namespace fieldstone::indexer {
namespace {

constexpr size_t kPendingPerReader = 4;
// A get from a replica waits for a round trip through Kafka, which those in flight share.
constexpr int kMaxGetsInFlight = 32;

template <typename Work>
auto SubmitWithFuture(ThreadPool& pool, Work work) {
  auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
  auto result = task->get_future();
  pool.Submit([task] { (*task)(); });
  return result;
}

// Explains why a page of `source` may not replace `stored`, and the remedy. Empty if it may.
std::string DescribeOtherOwner(const StoredDocument& stored, const std::string& source) {
  const std::optional<Origin> origin = Origin::ReadFrom(stored.content);
  if (origin && origin->source == RedactAbsolutePath(source)) return "";
  constexpr char kToKeepBoth[] = "To keep both, give these pages ids of their own with --id-prefix";
  if (!origin) {
    return absl::StrCat("a document that came from no directory. ", kToKeepBoth,
                        "; to replace it, add --take-over");
  }
  return absl::StrCat("a page of the source \"", origin->source, "\". ", kToKeepBoth,
                      "; if this directory is that source, give its name or former absolute path "
                      "with --source");
}

}  // namespace

PageLoader::PageLoader(const Destination& destination, const ReadOptions& options,
                       KeyMapping& mapping, BatchWriter& writer, LoadReporter& reporter)
    : destination_(destination),
      options_(options),
      mapping_(mapping),
      writer_(writer),
      reporter_(reporter),
      parser_(destination.schema()),
      read_pool_("page reader", GetAvailableCores()),
      get_pool_("page getter", kMaxGetsInFlight) {}

absl::Status PageLoader::Add(const InputFile& page, uint64_t input_bytes) {
  const std::string id = GetPageId(page.origin);
  const auto [entry, is_first] = pages_by_id_.try_emplace(id, &page);
  if (!is_first) {
    const std::string& source = entry->second->origin.source;
    if (source != page.origin.source) {
      RecordIdConflict(page,
                       absl::StrCat("a page of \"", source,
                                    "\". Index each directory by itself with an --id-prefix of its "
                                    "own, or give the directory above both"));
    }
    return absl::OkStatus();
  }
  pending_.push_back({&page, input_bytes, SubmitWithFuture(read_pool_, [this, &page] {
                        return ReadAndCheckId(page);
                      })});
  size_t max_pending = kPendingPerReader * read_pool_.size();
  if (destination_.existed() && ValidateId(id).ok()) {
    pending_.back().stored =
        SubmitWithFuture(get_pool_, [this, id] { return destination_.GetDocument(id); });
    max_pending = std::max(max_pending, get_pool_.size());
  }
  return pending_.size() > max_pending ? WriteOldest() : absl::OkStatus();
}

absl::Status PageLoader::Flush() {
  while (!pending_.empty()) RETURN_IF_ERROR(WriteOldest());
  for (const auto& [owner, conflict] : std::exchange(id_conflicts_, {})) {
    const std::string others =
        conflict.page_count > 1 ? absl::StrCat(", nor ", conflict.page_count - 1, " more like it")
                                : "";
    reporter_.ReportRejectedFiles(
        absl::StrCat(conflict.first_path, ": not indexed", others, ": the id \"", conflict.first_id,
                     "\" belongs to ", owner),
        conflict.page_count);
  }
  return absl::OkStatus();
}

PageLoader::PageResult PageLoader::ReadAndCheckId(const InputFile& input) const {
  if (const absl::Status valid = ValidateId(GetPageId(input.origin)); !valid.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(input.path, ": its path is its id, and ", valid.message()));
  }
  return ReadPage(input, options_);
}

absl::Status PageLoader::WriteOldest() {
  PendingPage oldest = std::move(pending_.front());
  pending_.pop_front();
  const InputFile& input = *oldest.input;
  PageResult parsed_page = oldest.page.get();
  std::optional<StoredDocument> stored;
  if (oldest.stored.valid()) {
    ASSIGN_OR_RETURN(stored, oldest.stored.get());
  }
  if (!parsed_page.ok()) {
    reporter_.ReportRejectedFiles(std::string(parsed_page.status().message()));
    return absl::OkStatus();
  }
  JsonObject& page = *parsed_page;
  mapping_.ApplyToPage(page);
  if (!options_.include_unpublished && page.Find(kUnpublishedKey) != nullptr) {
    SkipUnpublished(input, page.GetText(kUnpublishedKey), stored);
    return absl::OkStatus();
  }
  if (stored) {
    const std::string owner = DescribeOtherOwner(*stored, input.origin.source);
    if (!owner.empty() && !options_.take_over) {
      RecordIdConflict(input, owner);
      return absl::OkStatus();
    }
    const std::string* anchor = stored->content.Find(kAnchorKey);
    if (options_.web && anchor != nullptr) page.Add(kAnchorKey, *anchor);
    if (std::ranges::is_permutation(page.members(), stored->content.members())) {
      reporter_.UpdateCounts([&](LoadCounts& counts) {
        ++counts.indexed;
        ++counts.replaced;
        ++counts.unchanged;
        counts.bytes = oldest.input_bytes;
      });
      return absl::OkStatus();
    }
  }
  Record record{.id = GetPageId(input.origin),
                .json = page.ToJson(),
                .if_version = stored ? stored->version : 0};
  if (const absl::Status status = ValidatePage(record.json); !status.ok()) {
    reporter_.ReportRejectedFiles(absl::StrCat(input.path, ": ", status.message()));
    return absl::OkStatus();
  }
  return writer_.Add(input.path, std::move(record), oldest.input_bytes);
}

void PageLoader::SkipUnpublished(const InputFile& input, const std::string& reason,
                                 const std::optional<StoredDocument>& stored) {
  ++skipped_counts_[reason];
  skipped_paths_.Add(input.origin.file);
  const bool may_replace =
      stored && (options_.take_over || DescribeOtherOwner(*stored, input.origin.source).empty());
  skipped_pages_[&input] = may_replace ? stored->version : 0;
}

absl::Status PageLoader::DeleteIfSkipped(const InputFile& page) {
  const auto skipped = skipped_pages_.find(&page);
  if (skipped == skipped_pages_.end() || skipped->second == 0) return absl::OkStatus();
  return writer_.Add(
      page.path,
      {.action = Action::kDelete, .id = GetPageId(page.origin), .if_version = skipped->second});
}

absl::Status PageLoader::ValidatePage(const std::string& json) {
  ASSIGN_OR_RETURN(const ParsedDocument* parsed, parser_.Parse(json));
  if (parsed->has_text_field) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "a page has a title, summary, headings and body, but the collection searches ",
      absl::StrJoin(destination_.schema().fields(), ", "), ": choose with --map FIELD=KEY"));
}

void PageLoader::RecordIdConflict(const InputFile& input, const std::string& owner) {
  ++id_conflicts_.try_emplace(owner, IdConflict{input.path, GetPageId(input.origin)})
        .first->second.page_count;
}

}  // namespace fieldstone::indexer
