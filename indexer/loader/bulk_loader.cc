#include "indexer/loader/bulk_loader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status_macros.h"
#include "indexer/formats/document_file.h"
#include "indexer/formats/page_file.h"
#include "indexer/formats/string_util.h"
#include "indexer/loader/anchor_text.h"
#include "indexer/loader/destination.h"
#include "indexer/loader/directory_sync.h"
#include "indexer/loader/page_loader.h"

namespace fieldstone::indexer {
namespace {

bool HasPages(const Scan& scan) {
  return std::ranges::any_of(scan.files, IsPage, &InputFile::format);
}

// Turns on `web` if the collection has the web fields, so that a forgotten --web does not erase
// them.
ReadOptions ResolveReadOptions(ReadOptions options, const Schema& schema) {
  options.web |= schema.FindField(kUrlKey) && schema.FindField(kAnchorKey);
  return options;
}

class BulkLoader {
 public:
  BulkLoader(Destination& destination, KeyMapping mapping, const LoadOptions& options,
             LoadReporter& reporter)
      : destination_(destination),
        mapping_(std::move(mapping)),
        options_(options),
        read_options_(ResolveReadOptions(options.read, destination.schema())),
        reporter_(reporter),
        writer_(destination, options.batch, reporter),
        page_loader_(destination, read_options_, mapping_, writer_, reporter) {}

  absl::Status Run(std::span<const std::string> paths) {
    ScanAll(paths);
    if (read_options_.sync) RETURN_IF_ERROR(sync_.Begin(scans_, destination_));
    for (const Scan& scan : scans_) RETURN_IF_ERROR(LoadScan(scan));
    RETURN_IF_ERROR(page_loader_.Flush());
    for (const Scan& scan : scans_) RETURN_IF_ERROR(DeleteUnpublishedPages(scan));
    RETURN_IF_ERROR(writer_.Flush());
    RETURN_IF_ERROR(CheckRequestedNames());
    if (read_options_.sync) RETURN_IF_ERROR(DeleteStaleDocuments());
    if (!options_.batch.dry_run) RETURN_IF_ERROR(FinishWrites());
    ReportNotices();
    reporter_.UpdateCounts([](LoadCounts& counts) { counts.finished = true; });
    return deferred_error_;
  }

 private:
  absl::Status FinishWrites() {
    if (read_options_.web && std::ranges::any_of(scans_, HasPages)) RETURN_IF_ERROR(WriteAnchors());
    if (!reporter_.counts().has_rejections()) RETURN_IF_ERROR(destination_.EnsureExists());
    return destination_.Refresh();
  }

  void ScanAll(std::span<const std::string> paths) {
    uint64_t total_bytes = 0;
    bool is_total_known = true;
    for (const std::string& path : paths) {
      const Scan& scan = scans_.emplace_back(ScanPath(path, read_options_.format, options_.scan));
      for (const InputFile& file : scan.files) {
        total_bytes += file.bytes;
        is_total_known &= file.bytes > 0 || !scan.is_pipe;
      }
    }
    reporter_.UpdateCounts([&](LoadCounts& counts) {
      if (is_total_known) counts.total_bytes = total_bytes;
    });
  }

  absl::Status LoadScan(const Scan& scan) {
    for (const std::string& error : scan.errors) reporter_.ReportRejectedFiles(error);
    if (scan.skipped_file_count > 0) {
      reporter_.ReportNotice(absl::StrCat(scan.path, ": skipped what is not a document (",
                                          scan.skipped_file_count,
                                          " in all): ", scan.skipped_extensions.ToString()));
    }
    if (!scan.external_links.empty()) {
      BoundedNameSet links;
      for (const std::string& link : scan.external_links) links.Add(link);
      reporter_.ReportNotice(
          absl::StrCat(scan.path, ": skipped symbolic links that lead out of the directory (",
                       scan.external_links.size(), " in all): ", links.ToString(),
                       ". To read them, add --follow-external-links"));
    }
    if (scan.is_directory && scan.files.empty() && scan.errors.empty()) {
      reporter_.ReportRejectedFiles(scan.path +
                                    ": has no HTML, Markdown, JSON, CSV or TSV file to index");
    }
    const bool is_site = scan.is_directory && HasPages(scan);
    const int64_t initial_document_count = document_count_;
    for (const InputFile& file : scan.files) {
      RETURN_IF_ERROR(IsPage(file.format) ? LoadPage(file, scan) : LoadRecords(file, is_site));
    }
    has_empty_scan_ |=
        document_count_ == initial_document_count && (scan.is_directory || !scan.files.empty());
    return absl::OkStatus();
  }

  absl::Status LoadPage(const InputFile& page, const Scan& scan) {
    input_bytes_ += page.bytes;
    if (read_options_.update) {
      reporter_.ReportRejectedFiles(page.path +
                                    ": a page is a whole document: index it without --update");
    } else if (scan.is_pipe) {
      reporter_.ReportRejectedFiles(page.path +
                                    ": a page must be a file, since its name is its id");
    } else {
      CountDocument(GetPageId(page.origin));
      return page_loader_.Add(page, input_bytes_);
    }
    return absl::OkStatus();
  }

  // If `is_site`, a file with no searched field is treated as an asset of the site, and skipped.
  absl::Status LoadRecords(const InputFile& input, bool is_site) {
    RETURN_IF_ERROR(page_loader_.Flush());
    DocumentFile file(input, read_options_, destination_.schema(), mapping_);
    const int64_t initial_document_count = document_count_;
    absl::StatusOr<std::optional<Record>> next;
    while (next = file.Next(writer_.send_deadline()), !next.ok() || next->has_value()) {
      if (absl::IsDeadlineExceeded(next.status())) {
        RETURN_IF_ERROR(writer_.Send());
      } else if (!next.ok()) {
        break;
      } else if (Record& record = **next; !record.rejection.empty()) {
        reporter_.ReportRejectedLine(FormatFileError(file.name(), record.line, record.rejection));
      } else {
        CountDocument(record.id);
        RETURN_IF_ERROR(
            writer_.Add(file.name(), std::move(record), input_bytes_ + file.bytes_read()));
      }
    }
    input_bytes_ += std::max(input.bytes, file.bytes_read());

    if (next.ok()) {
      other_keys_.Add(file.other_keys());
      if (file.has_generated_ids()) files_without_ids_.Add(file.name());
      // A failed export leaves an empty file, which must not delete the documents of the last good
      // one.
      if (read_options_.sync && document_count_ > initial_document_count) {
        sync_.MarkRead(input.origin);
      }
    } else if (is_site && absl::IsNotFound(next.status())) {
      assets_.Add(input.origin.file);
    } else {
      reporter_.ReportRejectedFiles(std::string(next.status().message()));
    }
    return absl::OkStatus();
  }

  // An internal site or a staging build marks every page noindex, which must not empty its source.
  absl::Status DeleteUnpublishedPages(const Scan& scan) {
    const auto page_count = std::ranges::count_if(scan.files, IsPage, &InputFile::format);
    const auto skipped_count = std::ranges::count_if(
        scan.files, [&](const InputFile& file) { return page_loader_.WasSkipped(file); });
    if (page_count > 1 && skipped_count == page_count && !options_.allow_mass_delete) {
      reporter_.ReportRejectedFiles(
          absl::StrCat(
              scan.path, ": all ", page_count,
              " pages are marked as unpublished, so none was indexed or deleted: add "
              "--include-unpublished to index them, or --sync --allow-mass-delete to delete them"),
          page_count);
      return absl::OkStatus();
    }
    for (const InputFile& file : scan.files) RETURN_IF_ERROR(page_loader_.DeleteIfSkipped(file));
    return absl::OkStatus();
  }

  void CountDocument(const std::string& id) {
    ++document_count_;
    if (read_options_.sync) sync_.KeepId(id);
  }

  // Sets `deferred_error_` if a flag names a column or an attribute that no document has.
  absl::Status CheckRequestedNames() {
    if (reporter_.counts().indexed + reporter_.counts().updated == 0) return absl::OkStatus();
    if (const std::vector<std::string> columns = mapping_.GetUnseenColumns(); !columns.empty()) {
      deferred_error_ = absl::InvalidArgumentError(absl::StrCat("no document had the column \"",
                                                                absl::StrJoin(columns, "\" or \""),
                                                                "\": check its name"));
      return absl::OkStatus();
    }
    std::vector<std::string> attributes = mapping_.unseen_keys();
    // A small load may lack an optional attribute that the documents of earlier loads have.
    if (destination_.existed()) {
      ASSIGN_OR_RETURN(attributes, destination_.FindAbsentKeys(std::move(attributes)));
    }
    if (attributes.empty()) return absl::OkStatus();
    deferred_error_ = absl::InvalidArgumentError(absl::StrCat(
        "no document has the --attribute \"", absl::StrJoin(attributes, "\" or \""),
        "\": check its name, or take it from another column with --map ", attributes[0], "=COLUMN",
        destination_.existed() || options_.batch.dry_run
            ? ""
            : ". The collection was created with it: to correct the name, run `fieldstone "
              "collection delete` and index again"));
    return absl::OkStatus();
  }

  absl::Status DeleteStaleDocuments() {
    if (!deferred_error_.ok() || reporter_.counts().has_rejections() || has_empty_scan_) {
      reporter_.ReportNotice(
          absl::StrCat("--sync removed nothing, because ",
                       has_empty_scan_ ? "a path gave no documents" : "of the errors"));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const DirectorySync::Plan plan, sync_.PlanDeletions());
    if (!plan.mass_deletion.empty() && !options_.allow_mass_delete) {
      const std::string cause = absl::StrCat("refuses to delete ", plan.mass_deletion,
                                             ", which is over half: check that the input is "
                                             "complete, and then add --allow-mass-delete");
      if (!options_.batch.dry_run) {
        deferred_error_ = absl::FailedPreconditionError("--sync removed nothing, and " + cause);
        return absl::OkStatus();
      }
      reporter_.ReportNotice("outside a dry run, --sync " + cause);
    }
    // `if_version` protects a document that another client writes concurrently.
    for (const auto& [id, version] : plan.deletions) {
      RETURN_IF_ERROR(writer_.Add(id, {.action = Action::kDelete,
                                       .id = id,
                                       .if_version = version,
                                       .ignore_failed_condition = true}));
    }
    return writer_.Flush();
  }

  // Anchor updates are not the user's updates, so only their rejections are reported.
  absl::Status WriteAnchors() {
    LoadReporter anchor_reporter(
        {.on_rejection = [&](const std::string& cause) { reporter_.ReportRejectedFiles(cause); }});
    BatchWriter writer(destination_, options_.batch, anchor_reporter);
    RETURN_IF_ERROR(UpdateAnchors(destination_, writer, options_.anchor_memory_bytes));
    return writer.Flush();
  }

  BoundedNameSet FindUnmatchedPatterns() const {
    BoundedNameSet unmatched;
    for (const auto* patterns : {&options_.scan.include, &options_.scan.exclude}) {
      for (const std::string& pattern : *patterns) {
        // A file that is named by itself does not record its matches.
        const auto may_match = [&](const Scan& scan) {
          return !scan.is_directory || scan.matched_patterns.contains(pattern);
        };
        if (std::ranges::none_of(scans_, may_match)) unmatched.Add(pattern);
      }
    }
    return unmatched;
  }

  void ReportNotices() {
    const auto report_names = [&](const BoundedNameSet& names, const char* prefix) {
      if (!names.empty()) reporter_.ReportNotice(prefix + names.ToString());
    };
    if (!page_loader_.skipped_counts().empty()) {
      int64_t total_count = 0;
      std::vector<std::string> reasons;
      for (const auto& [reason, count] : page_loader_.skipped_counts()) {
        total_count += count;
        reasons.push_back(absl::StrCat(count, " ", reason));
      }
      reporter_.ReportNotice(absl::StrCat(
          "skipped ", total_count, " unpublished page", total_count == 1 ? " (" : "s (",
          absl::StrJoin(reasons, ", "), "): ", page_loader_.skipped_paths().ToString(),
          ". To index them, add --include-unpublished"));
    }
    report_names(FindUnmatchedPatterns(),
                 "no file matches these --include or --exclude patterns: ");
    report_names(assets_, "skipped these files, which have no searched field: ");
    report_names(files_without_ids_,
                 "made ids for these files; if a column holds ids, name it with --id: ");
    if (reporter_.counts().indexed > 0) {
      report_names(other_keys_, "these keys are stored but not searched: ");
    }
  }

  Destination& destination_;
  KeyMapping mapping_;
  const LoadOptions& options_;
  const ReadOptions read_options_;
  LoadReporter& reporter_;

  std::vector<Scan> scans_;
  uint64_t input_bytes_ = 0;
  int64_t document_count_ = 0;
  bool has_empty_scan_ = false;
  // Fails the load, once its writes are searchable.
  absl::Status deferred_error_;
  BoundedNameSet other_keys_;
  BoundedNameSet assets_;
  BoundedNameSet files_without_ids_;

  DirectorySync sync_;
  BatchWriter writer_;
  PageLoader page_loader_;
};

absl::Status RunLoad(Client& client, std::span<const std::string> paths, const LoadOptions& options,
                     LoadReporter& reporter) {
  v1::Schema requested = options.schema;
  if (options.read.web) {
    *requested.mutable_text_fields() = Schema::Standard().ToProto().text_fields();
    for (const char* name : {kUrlKey, kAnchorKey}) requested.add_text_fields()->set_name(name);
  }
  ASSIGN_OR_RETURN(Destination destination,
                   Destination::Open(client, options.collection, requested, options.retry));
  if (options.read.update && !destination.existed()) {
    return absl::NotFoundError(
        absl::StrCat("there is no collection \"", options.collection, "\" to update"));
  }
  std::vector<std::string> attributes;
  for (const Attribute& attribute : destination.schema().attributes()) {
    attributes.push_back(attribute.name);
  }
  ASSIGN_OR_RETURN(
      KeyMapping mapping,
      KeyMapping::Create(options.key_rules, destination.schema().fields(), attributes));
  std::vector<std::string> requested_attributes;
  for (const v1::Attribute& attribute : options.schema.attributes()) {
    requested_attributes.push_back(attribute.name());
  }
  mapping.ExpectKeys(std::move(requested_attributes));
  return BulkLoader(destination, std::move(mapping), options, reporter).Run(paths);
}

}  // namespace

LoadResult LoadFiles(Client& client, std::span<const std::string> paths,
                     const LoadOptions& options) {
  LoadReporter reporter(options.listener);
  absl::Status status = RunLoad(client, paths, options, reporter);
  return {std::move(status), reporter.counts()};
}

}  // namespace fieldstone::indexer
