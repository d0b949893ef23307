#include <chrono>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "indexer/loader/destination.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/document_progress.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/schema_flags.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class ReindexCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Give a collection another schema or number of shards",
        R"(Re-indexes the stored documents, then switches to the result atomically. A server
continues to serve searches and writes, and keeps every write made meanwhile.
Settings without a flag are unchanged. Ctrl-C leaves the collection as it was.

Examples:
  fieldstone reindex --language german --attribute year:number
  fieldstone reindex --shards 8
  fieldstone reindex --collection live --fields title,body --into pages-v2)");
    connection_.DeclareFlags(command, AccessMode::kReindex);
    connection_.DeclareCollection(command);
    command.AddOption("--shards", "N", BindInteger(shards_, 1, kMaxShards),
                      "The new number of shards");
    schema_.DeclareFlags(command);
    command.AddOption(
        "--into", "NAME", BindText(destination_),
        "Give the result this name and keep the old collection;\nif --collection is an "
        "alias, it moves to the result");
    command.AddSwitch("--cancel", cancel_,
                      "Stop a re-indexing, or clean up after an interrupted one");
  }

  absl::Status Run() override {
    const auto start = std::chrono::steady_clock::now();
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(const v1::ReindexCollectionRequest request, MakeRequest(*client));
    ASSIGN_OR_RETURN(const v1::Collection result, ReindexWithProgress(*client, request));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (cancel_) {
      PrintLine(absl::StrCat("'", result.name(), "' is not being re-indexed."));
    } else {
      PrintLine(absl::StrFormat("Re-indexed in %.2f s: '%s' searches %s on %s.", elapsed.count(),
                                result.name(), FormatFieldNames(result.schema()),
                                FormatCount(result.shard_count(), "shard")));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<v1::ReindexCollectionRequest> MakeRequest(Client& client) const {
    v1::GetCollectionRequest get;
    get.set_name(connection_.collection());
    ASSIGN_OR_RETURN(const v1::GetCollectionResponse old,
                     Retrying(MakeWriteRetryPolicy(), [&] { return client.GetCollection(get); }));
    v1::ReindexCollectionRequest request;
    request.set_name(connection_.collection());
    *request.mutable_schema() = old.collection().schema();
    RETURN_IF_ERROR(schema_.ApplyTo(*request.mutable_schema()));
    RETURN_IF_ERROR(WarnOfAbsentKeys(client, request.schema()));
    request.set_shard_count(shards_);
    request.set_destination(destination_);
    request.set_cancel(cancel_);
    return request;
  }

  // Warns of each new field or attribute that no document contains, since it may be misspelled.
  absl::Status WarnOfAbsentKeys(Client& client, const v1::Schema& requested) const {
    ASSIGN_OR_RETURN(
        const auto collection,
        indexer::Destination::Open(client, connection_.collection(), {}, MakeWriteRetryPolicy()));
    std::vector<std::string> keys;
    for (const v1::TextField& field : requested.text_fields()) {
      if (!collection.schema().FindField(field.name())) keys.push_back(field.name());
    }
    for (const v1::Attribute& attribute : requested.attributes()) {
      if (!collection.schema().FindAttribute(attribute.name())) keys.push_back(attribute.name());
    }
    ASSIGN_OR_RETURN(keys, collection.FindAbsentKeys(std::move(keys)));
    for (const std::string& key : keys) {
      PrintWarning(absl::StrCat("no document has the key '", key, "' yet: check its name"));
    }
    return absl::OkStatus();
  }

  static absl::StatusOr<v1::Collection> ReindexWithProgress(
      Client& client, const v1::ReindexCollectionRequest& request) {
    DocumentProgress progress_display;
    v1::Collection result;
    RETURN_IF_ERROR(
        client.ReindexCollection(request, [&](const v1::ReindexCollectionResponse& progress) {
          progress_display.Update(progress.copied_documents(), progress.total_documents());
          result = progress.collection();
          return absl::OkStatus();
        }));
    return result;
  }

  ConnectionFlags connection_;
  SchemaFlags schema_;
  int shards_ = 0;
  std::string destination_;
  bool cancel_ = false;
};

}  // namespace

void AddReindexCommand(Command& program) {
  program.AddSubcommand("reindex", std::make_unique<ReindexCommand>());
}

}  // namespace fieldstone::cli
