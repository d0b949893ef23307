// External versions in bulk files, `update`, `delete`, `dump`, `copy` and `restore`.

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/tools/cli/command_test.h"

namespace fieldstone::cli {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class ExternalVersionCommandTest : public CommandTest {
 protected:
  static std::string MakeAction(const char* subcommand, const char* id, int version,
                                const char* type = "external") {
    std::string lines = absl::StrCat(R"({")", subcommand, R"(":{"_id":")", id, R"(","version":)",
                                     version, R"(,"version_type":")", type, "\"}}\n");
    if (subcommand != std::string("delete"))
      absl::StrAppend(&lines, R"({"id":")", id, R"(","title":"v)", version, "\"}\n");
    return lines;
  }
  static std::string MakeDumpedAction(const char* subcommand, const char* id, int version) {
    return MakeAction(subcommand, id, version, "external_gte");
  }

  ProcessResult DumpBulk() const { return RunEmbedded("dump", {"--bulk"}); }
};

TEST_F(ExternalVersionCommandTest, StaleBulkActionsAreRejected) {
  const std::string actions =
      MakeAction("index", "a", 7) + MakeAction("index", "a", 5) + MakeAction("delete", "a", 7) +
      MakeAction("delete", "b", 9) + MakeAction("delete", "b", 3) + MakeAction("index", "b", 8) +
      MakeAction("index", "c", 2) + MakeAction("delete", "c", 2, "external_gte") +
      MakeAction("delete", "d", 1, "external_gt");
  EXPECT_THAT(RunEmbedded("index", {"--shards", "1"}, actions),
              AllOf(Exits(1, ":4: stale write: external version 5 is lower"),
                    Exits(1, ":5: stale write: external version 7 is equal"),
                    Exits(1, ":7: stale write"), Exits(1, ":9: stale write")));
  const std::string expected =
      MakeDumpedAction("index", "a", 7) + MakeDumpedAction("delete", "b", 9) +
      MakeDumpedAction("delete", "c", 2) + MakeDumpedAction("delete", "d", 1);
  EXPECT_EQ(DumpBulk().out, expected);
  EXPECT_THAT(RunEmbedded("index", {"--collection", "reloaded"}, expected), Succeeds());
  EXPECT_EQ(RunEmbedded("dump", {"--bulk", "--collection", "reloaded"}).out, expected);
}

TEST_F(ExternalVersionCommandTest, ADryRunPredictsStaleActions) {
  ASSERT_THAT(RunEmbedded("index", {}, MakeAction("index", "a", 7) + MakeAction("delete", "b", 9)),
              Succeeds());
  const ProcessResult result =
      RunEmbedded("index", {"--dry-run"},
                  MakeAction("delete", "a", 7) + MakeAction("index", "b", 8) +
                      MakeAction("index", "c", 2) + MakeAction("delete", "c", 1));
  EXPECT_THAT(result, AllOf(Exits(1, ":1: stale write"), Exits(1, ":3: stale write"),
                            Exits(1, ":6: stale write")));
  EXPECT_THAT(result.out, HasSubstr("write c\n"));
}

TEST_F(ExternalVersionCommandTest, UnsupportedBulkConditionsAreRejected) {
  const std::string actions =
      R"({"index": {"_id": "a", "routing": "x", "require_alias": false, "version": null}}
{"title": "kept"}
{"index": {"_id": "a", "op_type": "create"}}
{"title": "x"}
{"delete": {"_id": "a", "version": 3}}
{"delete": {"_id": "a", "version": -1, "version_type": "external"}}
{"delete": {"_id": "a", "version": 1.5, "version_type": "external"}}
{"delete": {"_id": "a", "version_type": "external"}}
{"delete": {"_id": "a", "version": 1, "version_type": "force"}}
{"delete": {"_id": "a", "if_primary_term": 1}}
{"delete": {"_id": "a", "require_alias": true}}
{"delete": {"_id": "a", "verison": 1}}
{"update": {"_id": "a"}}
{"doc": {"title": "x"}, "if_seq_no": 1}
{"index": {"version": 1, "version_type": "external"}}
{"title": "x"}
)" + MakeAction("create", "b", 1) +
      MakeAction("update", "a", 1);
  const ProcessResult result = RunEmbedded("index", {}, actions);
  for (const char* expected :
       {":4: the document already exists", R"(:5: "version" needs)", R"(:6: "version" is '-1')",
        R"(:7: "version" is '1.5')", R"(:8: "version" is missing)",
        R"(:9: "version_type" is 'force')", R"(:10: "if_primary_term")", R"(:11: "require_alias")",
        ":12: the action has the unknown parameter 'verison'", R"(:14: "if_seq_no")",
        R"(but no "_id")", R"(with "create")", R"(with "update")"}) {
    EXPECT_THAT(result, Exits(1, expected));
  }
  EXPECT_EQ(RunEmbedded("dump").out, "{\"id\":\"a\",\"title\":\"kept\"}\n");
}

TEST_F(ExternalVersionCommandTest, UpdateAndDeleteTakeExternalVersions) {
  ASSERT_THAT(RunEmbedded("index", {}, MakeAction("index", "a", 7)), Succeeds());
  EXPECT_THAT(RunEmbedded("update", {"a", "{}", "--external-version", "7"}), Exits(1, "stale"));
  EXPECT_THAT(RunEmbedded("update", {"a", "{}", "--external-version", "8"}), Succeeds());
  EXPECT_THAT(RunEmbedded("get", {"a", "--json"}), Prints(R"("externalVersion")"));
  EXPECT_THAT(RunEmbedded("delete", {"a", "--external-version", "8"}), Exits(1, "stale"));
  EXPECT_THAT(RunEmbedded("delete", {"a", "--version-type", "external_gte"}),
              Exits(2, "--external-version"));
  EXPECT_THAT(
      RunEmbedded("delete", {"a", "--external-version", "8", "--version-type", "external_gte"}),
      Prints("Deleted 1 document"));
  EXPECT_EQ(DumpBulk().out, MakeDumpedAction("delete", "a", 8));
  EXPECT_THAT(RunEmbedded("delete", {"a", "--version-type", "force"}), Succeeds());
  EXPECT_EQ(DumpBulk().out, "");
}

TEST_F(ExternalVersionCommandTest, CopyAndRestoreKeepVersionsAndDeleteMarkers) {
  ASSERT_THAT(RunEmbedded("index", {}, MakeAction("index", "a", 7) + MakeAction("delete", "b", 9)),
              Succeeds());
  const std::string expected = DumpBulk().out;
  ASSERT_THAT(expected, HasSubstr(MakeDumpedAction("delete", "b", 9)));
  const ChildProcess server(
      {"serve", "--data", GetPath("server"), "--shards", "1", "--listen", "127.0.0.1:0"});
  const std::string address = server.WaitForAddress();
  const auto run_on_server = [&](Arguments arguments, const std::string& input = "") {
    arguments.insert(arguments.end(), {"--server", address});
    return RunFieldstone(arguments, input);
  };
  EXPECT_THAT(RunEmbedded("copy", {"--to", address}), Prints("1 document are the same"));
  EXPECT_EQ(run_on_server({"dump", "--bulk"}).out, expected);

  const std::string backups = GetPath("backups");
  ASSERT_THAT(RunEmbedded("backup", {backups}), Succeeds());
  ASSERT_THAT(RunFieldstone({"restore", backups, "--data", GetPath("restored")}), Succeeds());
  EXPECT_EQ(RunFieldstone({"dump", "--bulk", "--data", GetPath("restored")}).out, expected);

  // A restore, unlike a copy, brings a deleted document back.
  ASSERT_THAT(run_on_server({"delete", "a"}), Succeeds());
  EXPECT_THAT(RunEmbedded("copy", {"--to", address}), Exits(1, "such as 'a'"));
  EXPECT_THAT(run_on_server({"restore", backups}), Succeeds());
  EXPECT_EQ(run_on_server({"dump", "--bulk"}).out, expected);

  ASSERT_THAT(run_on_server({"index"}, MakeAction("delete", "a", 8) + MakeAction("index", "b", 10) +
                                           MakeAction("delete", "c", 1)),
              Succeeds());
  EXPECT_THAT(run_on_server({"restore", backups}), Exits(1, "has 3 documents"));
  EXPECT_THAT(run_on_server({"restore", backups, "--overwrite"}), Succeeds());
  EXPECT_EQ(run_on_server({"dump", "--bulk"}).out, expected);
}

}  // namespace
}  // namespace fieldstone::cli
