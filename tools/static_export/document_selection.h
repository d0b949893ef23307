#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/api/client.h"
#include "common/schema/document.h"
#include "tools/static_export/exporter.h"

// Selects the documents of an export, by filter and publication status.
namespace fieldstone::static_search {

using DocumentVisitor = absl::FunctionRef<absl::Status(const v1::Document&, const ParsedDocument&)>;

// Visits the documents that `options` selects for an export, and returns the number of unpublished
// pages that it skipped. The anchor of a visited page has no link text from a skipped document.
absl::StatusOr<uint64_t> VisitSelectedDocuments(Client& client, const Schema& schema,
                                                const ExportOptions& options,
                                                DocumentVisitor visit);

}  // namespace fieldstone::static_search
