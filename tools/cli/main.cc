#include <string>
#include <vector>

#include "tools/cli/command.h"
#include "tools/cli/process.h"
#include "tools/cli/subcommands.h"

int main(int argc, char** argv) {
  using namespace fieldstone::cli;  // NOLINT(google-build-using-namespace)
  PrepareProcess();

  Command program("fieldstone", FIELDSTONE_VERSION);
  program.SetDescription("Fast, exact BM25F search, embedded or sharded over gRPC", R"(Examples:
  fieldstone index --data ./data pages.jsonl     create an index in a directory
  fieldstone search --data ./data hello world    search it, with no server
  fieldstone serve --data ./data                 serve it on 127.0.0.1:7700
  fieldstone search hello world                  search that server

`fieldstone COMMAND --help` describes a command.
Exit status: 0 success, 1 failure or some input rejected, 2 usage error.)");
  for (const auto add :
       {AddIndexCommand,   AddSearchCommand,    AddExplainCommand,    AddProfileCommand,
        AddEvalCommand,    AddTuneCommand,      AddFeaturesCommand,   AddExportCommand,
        AddAnalyzeCommand, AddGetCommand,       AddUpdateCommand,     AddDeleteCommand,
        AddDumpCommand,    AddStatusCommand,    AddCollectionCommand, AddAliasCommand,
        AddReindexCommand, AddReshardCommand,   AddCopyCommand,       AddCompactCommand,
        AddCheckCommand,   AddRepairCommand,    AddBackupCommand,     AddRestoreCommand,
        AddBenchCommand,   AddServeCommand,     AddShardCommand,      AddBrokerCommand,
        AddKeyCommand,     AddCompletionCommand}) {
    add(program);
  }
  return program.Main(std::vector<std::string>(argv + 1, argv + argc));
}
