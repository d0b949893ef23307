#pragma once

#include "tools/cli/command.h"

// Each function adds one subcommand to `program`, and is defined in NAME_command.cc.
namespace fieldstone::cli {

void AddServeCommand(Command& program);
void AddShardCommand(Command& program);
void AddBrokerCommand(Command& program);
void AddIndexCommand(Command& program);
void AddSearchCommand(Command& program);
void AddGetCommand(Command& program);
void AddDeleteCommand(Command& program);
void AddStatusCommand(Command& program);
void AddCollectionCommand(Command& program);
void AddCompactCommand(Command& program);
void AddUpdateCommand(Command& program);
void AddDumpCommand(Command& program);
void AddAliasCommand(Command& program);
void AddReindexCommand(Command& program);
void AddCheckCommand(Command& program);
void AddAnalyzeCommand(Command& program);
void AddBenchCommand(Command& program);
void AddProfileCommand(Command& program);
void AddExplainCommand(Command& program);
void AddEvalCommand(Command& program);
void AddTuneCommand(Command& program);
void AddFeaturesCommand(Command& program);
void AddExportCommand(Command& program);
void AddReshardCommand(Command& program);
void AddCopyCommand(Command& program);
void AddKeyCommand(Command& program);
void AddBackupCommand(Command& program);
void AddRestoreCommand(Command& program);
void AddRepairCommand(Command& program);
void AddCompletionCommand(Command& program);

}  // namespace fieldstone::cli
