
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/api/list_collections.h"
#include "common/base/status_macros.h"
#include "indexer/formats/request_files.h"
#include "indexer/formats/word_lists.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/query_flags.h"
#include "tools/cli/schema_flags.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

// The base of the subcommands whose one operand is a collection name.
class NamedCollectionCommand : public Command::Handler {
 public:
  absl::Status Run() final {
    if (names_.size() != 1 || names_[0].empty()) return UsageError("give one collection name");
    RETURN_IF_ERROR(CheckUtf8(names_));
    return RunOnCollection(names_[0]);
  }

 protected:
  void DeclareNameAndConnection(Command& command, AccessMode access) {
    command.AddOperands("NAME", names_);
    connection_.DeclareFlags(command, access);
  }
  const ConnectionFlags& connection() const { return connection_; }

 private:
  virtual absl::Status RunOnCollection(const std::string& name) = 0;

  ConnectionFlags connection_;
  std::vector<std::string> names_;
};

class CreateCollectionCommand : public NamedCollectionCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Create an empty collection",
                           R"(Only needed for another schema: `index` creates a standard one.

Example:
  fieldstone collection create --data ./data products --fields title,brand,description \
      --attribute price:number --attribute brand:keyword)");
    DeclareNameAndConnection(command, AccessMode::kCreate);
    schema_.DeclareFlags(command);
  }

 private:
  absl::Status RunOnCollection(const std::string& name) override {
    v1::CreateCollectionRequest request;
    request.mutable_collection()->set_name(name);
    RETURN_IF_ERROR(schema_.ApplyTo(*request.mutable_collection()->mutable_schema()));
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection().Connect());
    ASSIGN_OR_RETURN(
        const v1::CreateCollectionResponse response,
        Retrying(MakeWriteRetryPolicy(), [&] { return client->CreateCollection(request); }));
    PrintLine(absl::StrCat("Created '", name, "', searching ",
                           FormatFieldNames(response.collection().schema()), "."));
    return absl::OkStatus();
  }

  SchemaFlags schema_;
};

class ListCollectionsCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("List the collections",
                           "Example:\n  fieldstone collection list --data ./data");
    connection_.DeclareFlags(command, AccessMode::kRead);
    command.AddSwitch("--json", json_, "Print the response as JSON");
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(const v1::ListCollectionsResponse all, ListAllCollections(*client));
    if (json_) return PrintJson(all);

    std::vector<std::vector<std::string>> rows = {{"NAME", "LANGUAGE", "FIELDS"}};
    for (const v1::Collection& collection : all.collections()) {
      rows.push_back({collection.name(), collection.schema().language(),
                      FormatFieldNames(collection.schema())});
    }
    PrintTable("lll", std::move(rows));
    return absl::OkStatus();
  }

 private:
  ConnectionFlags connection_;
  bool json_ = false;
};

void PrintCollection(const v1::Collection& collection) {
  const v1::Schema& schema = collection.schema();
  const auto format_count = [](bool present, int count, const char* noun) {
    return present ? FormatCount(count, noun) : "";
  };
  std::vector<std::vector<std::string>> rows = {
      {"name", collection.name()},
      {"aliases", absl::StrJoin(collection.aliases(), ", ")},
      {"fields", FormatFieldNames(schema)},
      {"attributes", FormatAttributeNames(schema)},
      {"language", schema.language()},
      {"stop words",
       format_count(schema.has_stop_words(), schema.stop_words().words_size(), "word")},
      {"synonyms", format_count(!collection.synonyms().groups().empty(),
                                collection.synonyms().groups_size(), "group")},
      {"profile", collection.has_serving_profile() ? "its own (see --json)" : "default"},
      {"shards", FormatCount(collection.shard_count())},
      {"re-indexing", collection.reindexing() ? "under way, or cut short" : ""},
      {"uid", collection.uid()}};
  std::erase_if(rows, [](const std::vector<std::string>& row) { return row[1].empty(); });
  PrintTable("ll", std::move(rows));
}

class UpdateCollectionCommand : public NamedCollectionCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Change a collection's serving profile or synonyms",
        R"(Searches use them at once. To change its schema, run `fieldstone reindex`.

Example:
  fieldstone collection update default --profile site --synonyms synonyms.csv)");
    DeclareNameAndConnection(command, AccessMode::kWrite);
    command.AddOption("--profile", "NAME|FILE", BindText(profile_),
                      "How to rank when a search names no profile");
    command.AddOption("--synonyms", "FILE", BindPath(synonyms_),
                      "A group of words a line, with commas between; or none");
  }

 private:
  absl::Status RunOnCollection(const std::string& name) override {
    if (profile_.empty() && synonyms_.empty()) return UsageError("give --profile or --synonyms");
    v1::UpdateCollectionRequest request;
    request.set_name(name);
    if (IsProfileFilePath(profile_)) {
      ASSIGN_OR_RETURN(*request.mutable_serving_profile(), indexer::ReadProfile(profile_));
    } else if (!profile_.empty()) {
      request.set_serving_profile_name(profile_);
    }
    if (synonyms_ == "none") {
      request.mutable_synonyms();
    } else if (!synonyms_.empty()) {
      ASSIGN_OR_RETURN(*request.mutable_synonyms(), indexer::ReadSynonyms(synonyms_));
    }
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection().Connect());
    RETURN_IF_ERROR(Retrying(MakeWriteRetryPolicy(), [&] {
                      return client->UpdateCollection(request);
                    }).status());
    // An embedded deployment closes before a background merge could rebuild the score bounds.
    if (connection().is_embedded() && !profile_.empty()) {
      v1::CompactCollectionRequest compact;
      compact.set_name(name);
      RETURN_IF_ERROR(client->CompactCollection(compact).status());
    }
    PrintLine(absl::StrCat("Updated '", name, "'."));
    return absl::OkStatus();
  }

  std::string profile_;
  std::string synonyms_;
};

class ShowCollectionCommand : public NamedCollectionCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Show a collection's schema",
                           "Example:\n  fieldstone collection show --data ./data default");
    DeclareNameAndConnection(command, AccessMode::kRead);
    command.AddSwitch("--json", json_, "Print the response as JSON");
  }

 private:
  absl::Status RunOnCollection(const std::string& name) override {
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection().Connect());
    v1::GetCollectionRequest request;
    request.set_name(name);
    ASSIGN_OR_RETURN(const v1::GetCollectionResponse response, client->GetCollection(request));
    if (json_) return PrintJson(response);
    PrintCollection(response.collection());
    return absl::OkStatus();
  }

  bool json_ = false;
};

class DeleteCollectionCommand : public NamedCollectionCommand {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Delete a collection and all its documents",
                           "Example:\n  fieldstone collection delete --data ./data products");
    DeclareNameAndConnection(command, AccessMode::kWrite);
  }

 private:
  absl::Status RunOnCollection(const std::string& name) override {
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection().Connect());
    v1::DeleteCollectionRequest request;
    request.set_name(name);
    RETURN_IF_ERROR(Retrying(MakeWriteRetryPolicy(), [&] {
                      return client->DeleteCollection(request);
                    }).status());
    PrintLine(absl::StrCat("Deleted '", name, "' and its documents."));
    return absl::OkStatus();
  }
};

}  // namespace

void AddCollectionCommand(Command& program) {
  Command& group = program.AddGroup("collection");
  group.SetDescription(
      "Create, list, show, update or delete collections",
      "A collection is a named set of documents that share fields and statistics.");
  group.AddSubcommand("create", std::make_unique<CreateCollectionCommand>());
  group.AddSubcommand("list", std::make_unique<ListCollectionsCommand>());
  group.AddSubcommand("show", std::make_unique<ShowCollectionCommand>());
  group.AddSubcommand("update", std::make_unique<UpdateCollectionCommand>());
  group.AddSubcommand("delete", std::make_unique<DeleteCollectionCommand>());
}

}  // namespace fieldstone::cli
