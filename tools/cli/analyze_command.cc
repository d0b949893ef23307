#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/subcommands.h"

namespace fieldstone::cli {
namespace {

class AnalyzeCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    command.SetDescription("Show the terms that a text becomes", R"(Examples:
  fieldstone analyze "The C++ libraries' versions"
  fieldstone analyze --language german Häuser)");
    command.AddOperands("TEXT...", words_);
    connection_.DeclareFlags(command, AccessMode::kRead);
    connection_.DeclareCollection(command);
    command.AddOption("--language", "NAME", BindText(language_),
                      "Use this language, and not a collection's");
    command.AddSwitch("--json", json_, "Print the response as JSON");
  }

  absl::Status Run() override {
    if (words_.empty()) return UsageError("give some text");
    RETURN_IF_ERROR(CheckUtf8(words_));
    v1::AnalyzeRequest request;
    request.set_collection(connection_.collection());
    request.set_text(absl::StrJoin(words_, " "));
    request.set_language(language_);
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(const v1::AnalyzeResponse response, client->Analyze(request));
    if (json_) return PrintJson(response);
    std::vector<std::vector<std::string>> rows = {{"WORD", "TERM", "BEGIN", "END", ""}};
    for (const v1::AnalyzedWord& word : response.words()) {
      std::string note = word.stop_word() ? "stop word " : "";
      if (!word.synonyms().empty()) note += "also " + absl::StrJoin(word.synonyms(), ", ");
      rows.push_back({word.text(), word.term(), absl::StrCat(word.range().begin()),
                      absl::StrCat(word.range().end()), note});
    }
    PrintTable("llrrl", std::move(rows));
    return absl::OkStatus();
  }

 private:
  ConnectionFlags connection_;
  std::vector<std::string> words_;
  std::string language_;
  bool json_ = false;
};

}  // namespace

void AddAnalyzeCommand(Command& program) {
  program.AddSubcommand("analyze", std::make_unique<AnalyzeCommand>());
}

}  // namespace fieldstone::cli
