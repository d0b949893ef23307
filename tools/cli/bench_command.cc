#include <climits>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "tools/cli/connection_flags.h"
#include "tools/cli/credential_flags.h"
#include "tools/cli/flag_values.h"
#include "tools/cli/output.h"
#include "tools/cli/query_flags.h"
#include "tools/cli/subcommands.h"
#include "tools/loadgen/benchmark.h"

namespace fieldstone::cli {
namespace {

using loadgen::LatencySample;
using loadgen::LoadReport;
using loadgen::UpdateReport;
using Requests = std::vector<v1::SearchRequest>;

void PrintBenchmarkJson(const LoadReport& report, int slowest_count, const Requests& requests,
                        const std::optional<UpdateReport>& updates) {
  std::string json =
      absl::StrFormat(R"({"qps":%.1f,"meanUs":%.3f,"p50Us":%.3f,"p99Us":%.3f,"errors":%d,)"
                      R"("queries":%d,"seconds":%.6f,"oneRoundShare":%.6f,"hitShare":%.6f)",
                      report.qps, report.mean_us, report.p50_us, report.p99_us, report.error_count,
                      report.call_count, report.seconds, report.one_round_share, report.hit_share);
  const auto append = [&](std::string* out, const LatencySample& sample) {
    absl::StrAppendFormat(out, R"({"query":%d,"us":%.3f})",
                          std::distance(requests.data(), sample.search) + 1, sample.latency_us);
  };
  absl::StrAppend(&json, R"(,"slowest":[)",
                  absl::StrJoin(report.GetSlowest(slowest_count), ",", append), "]");
  if (updates) {
    absl::StrAppendFormat(&json,
                          R"(,"updates":%d,"updateRate":%.1f,"updatesKeptUp":%s,)"
                          R"("updateP50Us":%.3f,"updateP99Us":%.3f,"updateErrors":%d)",
                          updates->acknowledged_document_count, updates->documents_per_second,
                          updates->reached_rate ? "true" : "false", updates->batches.p50_us,
                          updates->batches.p99_us, updates->batches.error_count);
  }
  PrintLine(json + "}");
}

std::string FormatLatencies(const LoadReport& report) {
  return absl::StrFormat("mean %.1f µs, p50 %.1f µs, p99 %.1f µs", report.mean_us, report.p50_us,
                         report.p99_us);
}

void PrintBenchmarkTable(const LoadReport& report, int slowest_count,
                         const std::optional<UpdateReport>& updates) {
  const auto format_count = [](int64_t number) { return FormatCount(static_cast<double>(number)); };
  std::vector<std::vector<std::string>> rows = {
      {"queries", absl::StrFormat("%s in %.2f s", format_count(report.call_count), report.seconds)},
      {"throughput", FormatCount(report.qps) + " a second"},
      {"latency", FormatLatencies(report)},
      {"in one round", absl::StrFormat("%.1f%%", 100 * report.one_round_share)},
      {"with hits", absl::StrFormat("%.1f%%", 100 * report.hit_share)},
      {"errors", format_count(report.error_count)}};
  for (const LatencySample& sample : report.GetSlowest(slowest_count)) {
    rows.push_back({"slowest", absl::StrFormat("%.1f µs, %s", sample.latency_us,
                                               QuoteExcerpt(sample.search->query()))});
  }
  if (updates) {
    rows.push_back(
        {"updates", absl::StrCat(format_count(updates->acknowledged_document_count), " at ",
                                 FormatCount(updates->documents_per_second), " a second")});
    rows.push_back({"batch latency", FormatLatencies(updates->batches)});
    rows.push_back({"failed batches", format_count(updates->batches.error_count)});
  }
  PrintTable("ll", std::move(rows));
}

class BenchCommand : public Command::Handler {
 public:
  void DeclareFlags(Command& command) override {
    constexpr int kMaxConnections = 4096;
    constexpr int kMaxBatchSize = 10'000;
    command.SetDescription(
        "Measure the throughput and latency of searches",
        R"(Each connection keeps one Search call outstanding, for ids and scores. With --data, a
connection is a thread. The exit status is 1 if any search or update fails.

Examples:
  fieldstone bench --data ./data --warmup other.tsv --queries log.tsv --plain
  fieldstone bench --queries log.tsv --connections 8 --seconds 10 --json
  fieldstone bench --queries log.tsv --connections 8 --seconds 10 --rate 5000
  fieldstone bench --queries log.tsv --seconds 10 --updates new.jsonl --update-rate 1000)");
    connection_.DeclareFlags(command, AccessMode::kBenchmark);
    connection_.DeclareCollection(command);
    command.AddOption("--queries", "FILE", BindPath(queries_file_),
                      "Lines of id<TAB>text (required)");
    command.AddOption("--warmup", "FILE", BindPath(warmup_file_),
                      "Queries to run once first, untimed");
    flags_.DeclareFlags(command);
    command.AddOption("--connections", "N", BindInteger(connection_count_, 1, kMaxConnections),
                      "Searches outstanding at once (default 1)");
    command.AddOption("--seconds", "S", BindSeconds(run_options_.seconds),
                      "Repeat the queries this long (default each once)");
    command.AddOption("--rate", "QPS", BindNumber(run_options_.rate),
                      "Send at a fixed rate, and count latency from\nwhen each query was due");
    command.AddOption("--updates", "FILE", BindPath(updates_file_),
                      "Upsert these JSON Lines documents while searching,\n"
                      "repeatedly. This changes the collection");
    command.AddOption("--update-rate", "N", BindNumber(updates_.rate),
                      "Documents to upsert a second");
    command.AddOption("--update-batch", "N", BindInteger(batch_size_, 1, kMaxBatchSize),
                      "Documents in each durable batch (default 10)");
    command.AddSwitch("--exhaustive", connection_.deployment_options().exhaustive,
                      "With --data: score every match, with no pruning");
    command.AddOption("--slowest", "N", BindInteger(slowest_count_, 0, INT_MAX),
                      "List this many of the slowest searches (default 1)");
    command.AddSwitch("--json", json_, "Print the results as JSON");
  }

  absl::Status Run() override {
    RETURN_IF_ERROR(CheckUsage());
    if (!updates_file_.empty()) RETURN_IF_ERROR(LoadUpdates());
    ASSIGN_OR_RETURN(const std::shared_ptr<Client> client, connection_.Connect());
    ASSIGN_OR_RETURN(const v1::SearchRequest base_request,
                     flags_.MakeRequest(connection_.collection()));
    ASSIGN_OR_RETURN(const Requests requests,
                     loadgen::ReadSearchRequests(queries_file_, base_request));
    // Probe first, so that a wrong address, collection or profile gives one error and no report.
    const auto timeout = flags_.timeout().value_or(QueryFlags::kDefaultTimeout);
    v1::SearchResponse response;
    RETURN_IF_ERROR(client->Search(base_request, QueryFlags::kDefaultTimeout, response));

    std::unique_ptr<loadgen::LoadDriver> driver;
    if (connection_.is_embedded()) {
      driver = loadgen::MakeThreadDriver(*client, connection_count_, timeout);
    } else {
      ASSIGN_OR_RETURN(const auto credentials,
                       CredentialFlags::GetServerFlags().LoadCredentials(connection_.server()));
      driver = loadgen::MakeGrpcDriver(connection_.server(), credentials, connection_count_,
                                       flags_.timeout());
    }
    if (!warmup_file_.empty()) {
      ASSIGN_OR_RETURN(const Requests warmup,
                       loadgen::ReadSearchRequests(warmup_file_, base_request));
      RETURN_IF_ERROR(
          loadgen::CheckNoErrors(loadgen::MeasureSearches(*driver, warmup, {}), "warm-up queries"));
    }
    return MeasureAndReport(*client, *driver, requests);
  }

 private:
  absl::Status CheckUsage() {
    if (queries_file_.empty()) return UsageError("give --queries FILE");
    if (connection_.deployment_options().exhaustive && !connection_.is_embedded()) {
      return UsageError("--exhaustive needs --data");
    }
    if (updates_file_.empty()) {
      if (updates_.rate == 0 && batch_size_ == 0) return absl::OkStatus();
      return UsageError("--update-rate and --update-batch need --updates FILE");
    }
    if (updates_.rate == 0) return UsageError("--updates needs --update-rate N");
    if (connection_.is_embedded()) {
      return UsageError("--updates needs a server: bench does not merge a --data directory");
    }
    return absl::OkStatus();
  }

  absl::Status LoadUpdates() {
    updates_.collection = connection_.collection();
    if (batch_size_ != 0) updates_.batch_size = batch_size_;
    ASSIGN_OR_RETURN(updates_.documents, loadgen::ReadUpdates(updates_file_));
    return absl::OkStatus();
  }

  absl::Status MeasureAndReport(Client& client, loadgen::LoadDriver& driver,
                                const Requests& requests) const {
    const auto [report, updates] = loadgen::RunBenchmark(
        driver, requests, run_options_, client, updates_file_.empty() ? nullptr : &updates_);

    if (json_) {
      PrintBenchmarkJson(report, slowest_count_, requests, updates);
    } else {
      PrintBenchmarkTable(report, slowest_count_, updates);
    }
    if (updates && !updates->reached_rate) {
      PrintWarning(
          absl::StrCat("the updates fell short: ", FormatCount(updates->documents_per_second),
                       " a second of the ", FormatCount(updates_.rate), " asked for"));
    }
    RETURN_IF_ERROR(loadgen::CheckNoErrors(report, "queries"));
    return updates ? loadgen::CheckNoErrors(updates->batches, "update batches") : absl::OkStatus();
  }

  ConnectionFlags connection_;
  QueryFlags flags_;
  std::string queries_file_;
  std::string warmup_file_;
  int connection_count_ = 1;
  loadgen::RunOptions run_options_;
  std::string updates_file_;
  loadgen::UpdateOptions updates_;
  int batch_size_ = 0;  // Zero means the default.
  int slowest_count_ = 1;
  bool json_ = false;
};

}  // namespace

void AddBenchCommand(Command& program) {
  program.AddSubcommand("bench", std::make_unique<BenchCommand>());
}

}  // namespace fieldstone::cli
