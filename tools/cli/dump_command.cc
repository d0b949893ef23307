#include "absl/strings/str_cat.h"
#include "common/base/excerpt.h"
#include "common/base/json_object.h"
#include "common/base/status_macros.h"
#include "common/schema/document_json.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

void PrintBulkAction(const char* action, const v1::Document& document) {
  std::string line = absl::StrCat(R"({")", action, R"(":{"_id":)", ToJsonString(document.id()));
  // external_gte lets an interrupted load be repeated.
  if (document.has_external_version()) {
    absl::StrAppend(&line, R"(,"version":)", document.external_version(),
                    R"(,"version_type":"external_gte")");
  }
  PrintLine(line + "}}");
}

// Removes from `keys` those that the object `json` contains.
void ErasePresentKeys(const std::string& json, std::vector<std::string>& keys) {
  if (keys.empty()) return;
  const auto object = JsonObject::Parse(json).value_or(JsonObject());
  std::erase_if(keys, [&](const std::string& key) { return object.Find(key) != nullptr; });
}

class DumpCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Print every document, as JSON Lines",
                           R"(`fieldstone index` reads the output back.

Example:
  fieldstone dump --collection pages | zstd > pages.jsonl.zst)");
    connection_.DeclareFlags(command, AccessMode::kRead);
    connection_.DeclareCollection(command);
    command.AddOption("--keys", "A,B,C", BindText(keys_), "Print only these keys, and the id");
    command.AddSwitch("--bulk", bulk_,
                      "Print Elasticsearch's bulk form, which also has\n"
                      "external versions and delete markers");
  }

  absl::Status Run() override {
    v1::DumpDocumentsRequest request;
    request.set_collection(connection_.collection());
    request.set_view(v1::DOCUMENT_VIEW_JSON);
    request.set_include_deletions(bulk_);
    for (const std::string& key : SplitList(keys_)) request.add_keys(key);
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    std::vector<std::string> absent_keys = SplitList(keys_);
    absl::Status status =
        client->DumpDocuments(request, [&](const v1::DumpDocumentsResponse& page) -> absl::Status {
          for (const v1::Document& document : page.documents()) {
            ASSIGN_OR_RETURN(const std::string line, ToJsonLine(document.json(), document.id()));
            if (bulk_) PrintBulkAction("index", document);
            PrintLine(line);
            ErasePresentKeys(line, absent_keys);
          }
          for (const v1::Document& marker : page.delete_markers())
            PrintBulkAction("delete", marker);
          return IsOutputOpen() ? absl::OkStatus() : absl::CancelledError();
        });
    if (status.ok()) {
      for (const std::string& key : absent_keys)
        PrintWarning("no document has the key " + QuoteExcerpt(key));
    }
    return IsOutputOpen() ? status : absl::OkStatus();
  }

 private:
  ConnectionFlags connection_;
  std::string keys_;
  bool bulk_ = false;
};

}  // namespace

void AddDumpCommand(Command& program) {
  program.AddSubcommand("dump", std::make_unique<DumpCommand>());
}

}  // namespace fieldstone::cli
