#include "tools/static_export/document_selection.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "common/base/error_reason.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "common/query/search_options.h"
#include "common/schema/document_json.h"
#include "common/schema/origin.h"
#include "indexer/formats/page_file.h"
#include "indexer/formats/unpublished.h"
#include "indexer/loader/anchor_text.h"

namespace fieldstone::static_search {
namespace {

using shard::v1::Condition;

// Evaluates a filter on the dumped document itself: the ids of a separate search could be those of
// another version.
bool PassesCondition(const Condition& condition, const ParsedDocument& document) {
  const auto& parts = condition.parts();
  const auto passes = [&](const Condition& part) { return PassesCondition(part, document); };
  switch (condition.kind()) {
    case Condition::KIND_ALL_OF:
      return std::all_of(parts.begin(), parts.end(), passes);
    case Condition::KIND_ANY_OF:
      return std::any_of(parts.begin(), parts.end(), passes);
    case Condition::KIND_NONE_OF:
      return std::none_of(parts.begin(), parts.end(), passes);
    default:
      break;
  }
  for (const auto& [attribute, value] : document.attributes) {
    if (std::cmp_not_equal(attribute, condition.attribute())) continue;
    for (const shard::v1::ValueRange& range : condition.ranges()) {
      if (value >= range.first() && (!range.has_end() || value < range.end())) return true;
    }
  }
  return false;
}

JsonObject ParseContent(const v1::Document& document) {
  return JsonObject::Parse(document.json()).value_or(JsonObject());
}

class DocumentSelection {
 public:
  DocumentSelection(Client& client, const Schema& schema, const ExportOptions& options)
      : client_(client), schema_(schema), options_(options), parser_(schema) {}

  absl::StatusOr<uint64_t> Run(DocumentVisitor visit) {
    if (options_.filter) {
      ASSIGN_OR_RETURN(condition_, ResolveFilter(*options_.filter, schema_));
    }
    if (schema_.FindField(indexer::kAnchorKey)) RETURN_IF_ERROR(ComputeAnchorPatches());
    RETURN_IF_ERROR(VisitDump(visit));
    return unpublished_count_;
  }

 private:
  absl::Status ComputeAnchorPatches() {
    indexer::AnchorBuilder builder;
    RETURN_IF_ERROR(VisitDump([&](const v1::Document& document, const ParsedDocument& /*parsed*/) {
      return builder.AddPage({.id = document.id(), .content = ParseContent(document)});
    }));
    if (skipped_count_ == 0) return absl::OkStatus();
    return builder.VisitPatches([&](const std::string& id, const std::string& patch) {
      anchor_patches_[id] = patch;
      return absl::OkStatus();
    });
  }

  absl::Status VisitDump(DocumentVisitor visit) {
    v1::DumpDocumentsRequest request;
    request.set_collection(options_.collection);
    request.set_view(v1::DOCUMENT_VIEW_JSON);
    skipped_count_ = unpublished_count_ = 0;
    int64_t document_count = 0;
    uint64_t byte_count = 0;
    return client_.DumpDocuments(request, [&](const v1::DumpDocumentsResponse& page) {
      for (const v1::Document& document : page.documents()) {
        if (const absl::Status status = VisitIfSelected(document, visit); !status.ok()) {
          return WithPrefix(status, "the document " + QuoteExcerpt(document.id()));
        }
        byte_count += document.json().size();
      }
      document_count += page.documents_size();
      if (options_.on_progress) options_.on_progress(document_count, byte_count);
      return absl::OkStatus();
    });
  }

  absl::Status VisitIfSelected(const v1::Document& document, DocumentVisitor visit) {
    ASSIGN_OR_RETURN(const ParsedDocument* parsed, parser_.Parse(document.json()));
    if (condition_ && !PassesCondition(*condition_, *parsed)) {
      ++skipped_count_;
      return absl::OkStatus();
    }
    if (!options_.include_unpublished && MayHaveOrigin(document.json()) &&
        indexer::IsUnpublishedPage(ParseContent(document))) {
      ++skipped_count_;
      ++unpublished_count_;
      return absl::OkStatus();
    }
    const auto patch = anchor_patches_.find(document.id());
    if (patch == anchor_patches_.end()) return visit(document, *parsed);
    v1::Document patched = document;
    ASSIGN_OR_RETURN(*patched.mutable_json(), MergePatch(document.json(), patch->second, schema_));
    ASSIGN_OR_RETURN(parsed, parser_.Parse(patched.json()));
    return visit(patched, *parsed);
  }

  Client& client_;
  const Schema& schema_;
  const ExportOptions& options_;
  DocumentParser parser_;
  std::optional<Condition> condition_;
  absl::flat_hash_map<std::string, std::string> anchor_patches_;  // By id.
  // The counts of the last dump. The first includes the second.
  uint64_t skipped_count_ = 0;
  uint64_t unpublished_count_ = 0;
};

}  // namespace

absl::StatusOr<uint64_t> VisitSelectedDocuments(Client& client, const Schema& schema,
                                                const ExportOptions& options,
                                                DocumentVisitor visit) {
  return DocumentSelection(client, schema, options).Run(visit);
}

}  // namespace fieldstone::static_search
