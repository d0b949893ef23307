#include <chrono>

#include "absl/strings/str_format.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class CompactCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription(
        "Merge a collection's segments, for faster searches",
        R"(Results do not change, and a server continues to serve searches and writes.

Example:
  fieldstone compact --data ./data)");
    connection_.DeclareFlags(command, AccessMode::kWrite);
    connection_.DeclareCollection(command);
  }

  absl::Status Run() override {
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    v1::CompactCollectionRequest request;
    request.set_name(connection_.collection());
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(Retrying(MakeWriteRetryPolicy(), [&] {
                      return client->CompactCollection(request);
                    }).status());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    PrintLine(
        absl::StrFormat("Compacted '%s' in %.2f s.", connection_.collection(), elapsed.count()));
    return absl::OkStatus();
  }

 private:
  ConnectionFlags connection_;
};

}  // namespace

void AddCompactCommand(Command& program) {
  program.AddSubcommand("compact", std::make_unique<CompactCommand>());
}

}  // namespace fieldstone::cli
