#include <simdjson.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

// One line of a file of cases. data/README.md describes the keys.
struct Case {
  std::string name;
  std::string why;
  std::map<std::string, std::string> files;
  std::vector<Arguments> steps;
  // The step that must fail, counted from 0, and what its standard error must contain.
  std::string failing_step;
  std::string stderr_contains;
  std::vector<std::string> must_match;
  std::vector<std::string> must_not_match;
  std::string first;
  std::vector<std::string> stdout_contains;
  std::vector<std::string> stdout_lacks;
};

void PrintTo(const Case& scenario, std::ostream* out) { *out << scenario.name; }

std::string GetString(simdjson::simdjson_result<simdjson::dom::element> value) {
  if (value.error() != simdjson::SUCCESS) return "";
  return value.is_string() ? std::string(value.get_string().value()) : simdjson::minify(value);
}

std::vector<std::string> GetStrings(simdjson::simdjson_result<simdjson::dom::element> array) {
  std::vector<std::string> strings;
  if (array.error() != simdjson::SUCCESS) return strings;
  for (const auto value : array) strings.push_back(GetString(simdjson::dom::element(value)));
  return strings;
}

// Turns the keys "docs", "delete" and "query" into files and steps.
void AddSearchScenario(simdjson::dom::element json, Case& scenario) {
  for (const std::string& document : GetStrings(json["docs"])) {
    scenario.files["docs.jsonl"] += document + "\n";
  }
  scenario.steps.push_back({"index", "docs.jsonl"});
  if (Arguments deletion = GetStrings(json["delete"]); !deletion.empty()) {
    deletion.insert(deletion.begin(), "delete");
    scenario.steps.push_back(deletion);
  }
  scenario.steps.push_back({"search", "--json", "--", GetString(json["query"])});
}

Case ParseCase(simdjson::dom::element json) {
  Case scenario{.name = GetString(json["name"]),
                .why = GetString(json["why"]),
                .failing_step = GetString(json["failing_step"]),
                .stderr_contains = GetString(json["stderr_contains"]),
                .must_match = GetStrings(json["must_match"]),
                .must_not_match = GetStrings(json["must_not_match"]),
                .first = GetString(json["first"]),
                .stdout_contains = GetStrings(json["stdout_contains"]),
                .stdout_lacks = GetStrings(json["stdout_lacks"])};
  std::ranges::replace(scenario.name, '-', '_');
  if (json["steps"].error() != simdjson::SUCCESS) {
    AddSearchScenario(json, scenario);
    return scenario;
  }
  for (const auto [name, content] : simdjson::dom::object(json["files"])) {
    scenario.files.emplace(name, GetString(simdjson::dom::element(content)));
  }
  for (const auto step : simdjson::dom::array(json["steps"])) {
    scenario.steps.push_back(GetStrings(simdjson::dom::element(step)));
  }
  return scenario;
}

std::vector<Case> ReadCases(const std::string& file_name) {
  std::vector<Case> cases;
  std::ifstream file(FIELDSTONE_TEST_DATA "/" + file_name);
  simdjson::dom::parser parser;
  for (std::string line; std::getline(file, line);) cases.push_back(ParseCase(parser.parse(line)));
  return cases;
}

class CaseTest : public CommandTest, public testing::WithParamInterface<Case> {
 protected:
  // Runs `step` in the directory of the case's files.
  ProcessResult RunStep(Arguments step) const {
    const std::set<std::string> command_groups = {"alias", "collection", "profile"};
    if (step[0] == "index") step.insert(step.begin() + 1, {"--shards", "3"});
    step.insert(step.begin() + (command_groups.contains(step[0]) ? 2 : 1), {"--data", data()});
    const absl::Cleanup restore = [previous = std::filesystem::current_path()] {
      std::filesystem::current_path(previous);
    };
    std::filesystem::current_path(GetPath("input"));
    return RunFieldstone(step);
  }
};

TEST_P(CaseTest, PassesOnThreeShards) {
  const Case& scenario = GetParam();
  SCOPED_TRACE(scenario.why);
  for (const auto& [name, content] : scenario.files) Write("input/" + name, content);
  ProcessResult result;
  for (size_t index = 0; index < scenario.steps.size(); ++index) {
    result = RunStep(scenario.steps[index]);
    if (std::to_string(index) == scenario.failing_step) {
      ASSERT_THAT(result, testing::AnyOf(Exits(1, scenario.stderr_contains),
                                         Exits(2, scenario.stderr_contains)));
    } else {
      ASSERT_THAT(result, Succeeds()) << "step " << index;
    }
  }
  for (const std::string& text : scenario.stdout_contains) EXPECT_THAT(result, Prints(text));
  for (const std::string& text : scenario.stdout_lacks)
    EXPECT_THAT(result, testing::Not(Prints(text)));
  if (scenario.must_match.empty() && scenario.must_not_match.empty() && scenario.first.empty())
    return;

  const std::vector<std::string> ids = GetHitIds(result);
  ASSERT_THAT(ids, testing::IsSupersetOf(scenario.must_match));
  EXPECT_THAT(ids, testing::Each(testing::Not(testing::AnyOfArray(scenario.must_not_match))));
  if (!scenario.first.empty()) {
    EXPECT_EQ(ids.at(0), scenario.first);
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, CaseTest, testing::ValuesIn(ReadCases("cases.jsonl")),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(CommandCases, CaseTest,
                         testing::ValuesIn(ReadCases("command_cases.jsonl")),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace fieldstone::cli
