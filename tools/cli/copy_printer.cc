#include "tools/cli/copy_printer.h"

#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/excerpt.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/output.h"

namespace fieldstone::cli {
namespace {

std::string FormatDocumentCount(int64_t count) {
  return FormatCount(static_cast<double>(count), "document");
}

}  // namespace

RetryPolicy CopyPrinter::MakeRetryPolicy() {
  return MakeWriteRetryPolicy([this](std::string_view line) { progress_.PrintMessage(line); });
}

void CopyPrinter::OnProgress(int64_t read_count, double total_count) {
  progress_.Update(static_cast<double>(read_count), total_count);
}

void CopyPrinter::OnConflicts(const copy::DestinationConflicts& conflicts) {
  std::set<std::string> lines = conflicts.settings;
  for (const auto& [name, documents] : conflicts.documents) {
    if (documents.different_count > 0) {
      lines.insert(absl::StrCat("'", name, "' has ", FormatDocumentCount(documents.different_count),
                                " that the source lacks, or has with other content or another "
                                "external version"));
    }
    if (documents.deleted_count > 0) {
      lines.insert(absl::StrCat(
          "'", name, "' has had documents deleted, and a copy could bring them back: it lacks ",
          FormatDocumentCount(documents.deleted_count), " of the source, such as ",
          QuoteExcerpt(documents.first_deleted_id)));
    }
  }
  for (const std::string& line : lines) progress_.PrintMessage("At the destination, " + line + ".");
}

void CopyPrinter::OnCollectionCopied(const std::string& name,
                                     const copy::DocumentCopier::Result& result) {
  progress_.PrintMessage(
      absl::StrCat("'", name, "': ", FormatDocumentCount(result.source.document_count), " read, ",
                   FormatCount(static_cast<double>(result.written_count)), " written, ",
                   FormatCount(static_cast<double>(result.deleted_count)), " deleted."));
}

void CopyPrinter::OnAddingAlias(const std::string& collection, const std::string& alias) {
  progress_.PrintMessage(absl::StrCat("'", collection, "': adding the alias '", alias, "'."));
}

void CopyPrinter::OnVerificationStarted() { progress_.PrintMessage("Verifying."); }

void CopyPrinter::OnMismatches(const copy::CopyMismatches& mismatches) {
  for (const std::string& name : mismatches.changed_at_source) {
    progress_.PrintMessage("'" + name + "' changed at the source during the copy.");
  }
  for (const std::string& name : mismatches.different_at_destination) {
    progress_.PrintMessage("'" + name + "' at the destination differs from what was copied.");
  }
}

void CopyPrinter::OnVerified(const copy::CopySummary& summary) {
  progress_.Clear();
  PrintLine(absl::StrFormat(
      "Copied and verified in %.2f s: %s and %s are the same at both ends.", summary.seconds,
      FormatCount(static_cast<double>(summary.collection_count), "collection"),
      FormatDocumentCount(summary.document_count)));
}

}  // namespace fieldstone::cli
