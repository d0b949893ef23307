#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/base/random_id.h"
#include "common/base/status_macros.h"
#include "indexer/formats/request_files.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/external_version_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/query_flags.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

constexpr size_t kIdsPerBatch = 20'000;

class DeleteCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Delete documents by id, or by a filter",
                           R"(An id that does not exist is not an error.

Examples:
  fieldstone delete --data ./data pagerank hits
  jq -r .id old.jsonl | fieldstone delete --ids -
  fieldstone delete --filter 'published < 2020')");
    command.AddOperands("[ID...]", ids_);
    connection_.DeclareFlags(command, AccessMode::kWrite);
    connection_.DeclareCollection(command);
    command.AddOption("--ids", "FILE", BindPath(ids_file_),
                      "Read one id a line; - is standard input");
    command.AddRepeatedOption("--filter", "TEXT", BindFilter(filter_),
                              "Delete all documents that match the filter");
    command.AddOption("--if-version", "N", BindVersion(if_version_),
                      "Fail unless the one id has this version");
    external_version_.DeclareFlags(command);
  }

  absl::Status Run() override {
    RETURN_IF_ERROR(external_version_.CheckUsage());
    if (filter_.has_all_of()) {
      if (external_version_.is_given())
        return UsageError("--external-version and --version-type take ids, not --filter");
      return ids_.empty() && ids_file_.empty() && !if_version_
                 ? DeleteByFilter()
                 : UsageError("give ids or --filter, not both");
    }
    if (ids_.empty() && ids_file_.empty()) return UsageError("give document ids, or --ids FILE");
    RETURN_IF_ERROR(CheckUtf8(ids_));
    if (!ids_file_.empty()) {
      ASSIGN_OR_RETURN(const std::vector<std::string> listed, indexer::ReadIds(ids_file_));
      ids_.insert(ids_.end(), listed.begin(), listed.end());
    }
    if (if_version_ && ids_.size() != 1) return UsageError("--if-version takes one id");
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    for (std::span<const std::string> remaining = ids_; !remaining.empty();) {
      const size_t count = std::min(remaining.size(), kIdsPerBatch);
      RETURN_IF_ERROR(DeleteBatch(*client, remaining.first(count)));
      remaining = remaining.subspan(count);
    }
    v1::RefreshCollectionRequest refresh;
    refresh.set_name(connection_.collection());
    RETURN_IF_ERROR(Retrying(MakeWriteRetryPolicy(), [&] {
                      return client->RefreshCollection(refresh);
                    }).status());

    if (!padded_id_.empty()) {
      PrintWarning(
          absl::StrCat("'", padded_id_, "' was not found: the spaces around an id are part of it"));
    }
    PrintLine(absl::StrCat(
        "Deleted ", FormatCount(deleted_count_, "document"),
        not_found_count_ > 0 ? "; " + FormatCount(not_found_count_, "id") + " not found." : "."));
    if (rejected_count_ == 0) return absl::OkStatus();
    return absl::InvalidArgumentError("refused " + FormatCount(rejected_count_, "id"));
  }

 private:
  absl::Status DeleteByFilter() const {
    v1::DeleteByFilterRequest request;
    request.set_collection(connection_.collection());
    *request.mutable_filter() = filter_;
    request.set_request_id(GenerateRandomName());
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(
        const v1::DeleteByFilterResponse response,
        Retrying(MakeWriteRetryPolicy(), [&] { return client->DeleteByFilter(request); }));
    PrintLine(absl::StrCat("Deleted ", FormatCount(response.deleted(), "document"), "."));
    return absl::OkStatus();
  }

  absl::Status DeleteBatch(Client& client, std::span<const std::string> ids) {
    v1::DeleteDocumentsRequest request;
    request.set_collection(connection_.collection());
    request.set_request_id(GenerateRandomName());
    if (if_version_) (*request.mutable_if_versions())[ids[0]] = *if_version_;
    if (const std::optional<uint64_t>& version = external_version_.version()) {
      for (const std::string& id : ids) (*request.mutable_external_versions())[id] = *version;
    }
    request.set_version_type(external_version_.type());
    request.mutable_ids()->Add(ids.begin(), ids.end());
    ASSIGN_OR_RETURN(
        const v1::DeleteDocumentsResponse response,
        Retrying(MakeWriteRetryPolicy(), [&] { return client.DeleteDocuments(request); }));
    for (const v1::WriteResult& result : response.results()) {
      if (result.has_error()) {
        PrintWarning(
            absl::StrCat("id '", ToPrintable(result.id(), 60), "': ", result.error().message()));
        ++rejected_count_;
      } else if (result.existed()) {
        ++deleted_count_;
      } else {
        ++not_found_count_;
        if (absl::StripAsciiWhitespace(result.id()) != result.id()) padded_id_ = result.id();
      }
    }
    return absl::OkStatus();
  }

  ConnectionFlags connection_;
  std::vector<std::string> ids_;
  std::string ids_file_;
  v1::Filter filter_;
  std::optional<uint64_t> if_version_;
  ExternalVersionFlags external_version_;

  double deleted_count_ = 0;
  double not_found_count_ = 0;
  double rejected_count_ = 0;
  std::string padded_id_;  // The last id not found that has surrounding whitespace.
};

}  // namespace

void AddDeleteCommand(Command& program) {
  program.AddSubcommand("delete", std::make_unique<DeleteCommand>());
}

}  // namespace fieldstone::cli
