#include "common/rpc/auth/location_redaction.h"

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

#include "common/base/error_reason.h"
#include "fieldstone/v1/collection.pb.h"
#include "fieldstone/v1/search.pb.h"
#include "fieldstone/v1/status.pb.h"

namespace fieldstone::auth {
namespace {

constexpr char kDetailsHidden[] = "the details are shown only to a key for all collections";

// The first "shard N" in `text` that a space follows, as its location does; or an empty view.
absl::string_view FindShardName(absl::string_view text) {
  constexpr absl::string_view kPrefix = "shard ";
  for (size_t offset = text.find(kPrefix); offset != text.npos;
       offset = text.find(kPrefix, offset + 1)) {
    const size_t digits = offset + kPrefix.size();
    const size_t end = text.find_first_not_of("0123456789", digits);
    if (end != digits && end != text.npos && text[end] == ' ')
      return text.substr(offset, end - offset);
  }
  return {};
}

void RedactShardName(std::string& name) { name = std::string(FindShardName(name)); }

// Returns a replacement for `message` that keeps only its reason's name, if it contains one. This
// works on text because GetStatusResponse has errors only as strings.
std::string RedactCause(absl::string_view message, const char* summary) {
  constexpr char kBackOff[] = "retry with backoff";
  for (const auto& [reason, advice] : std::initializer_list<std::pair<ErrorReason, const char*>>{
           {ErrorReason::kPageTokenExpired, "start again from the first page"},
           {ErrorReason::kWriteQueueFull, kBackOff},
           {ErrorReason::kOverloaded, kBackOff},
           {ErrorReason::kDiskStalled, kBackOff},
           {ErrorReason::kLostWrites,
            "it has lost acknowledged writes, and needs `fieldstone repair`"}}) {
    const char* const name = GetReasonName(reason);
    if (absl::StrContains(message, name)) return absl::StrCat(name, ": ", advice);
  }
  return absl::StrCat(summary, "; ", kDetailsHidden);
}

std::string RedactErrorMessage(absl::StatusCode code, absl::string_view message) {
  const absl::string_view name = FindShardName(message);
  if (name.empty()) return std::string(message);
  const bool concerns_request =
      code == absl::StatusCode::kInvalidArgument || code == absl::StatusCode::kNotFound ||
      code == absl::StatusCode::kAlreadyExists || code == absl::StatusCode::kOutOfRange;
  if (!concerns_request) {
    const bool unavailable = code == absl::StatusCode::kUnavailable;
    return absl::StrCat(name, ": ",
                        RedactCause(message, unavailable ? "it is unavailable" : "it failed"));
  }
  // Such a message names a shard only at its start. Elsewhere it quotes the request.
  const size_t location_end = message.find("): ");
  if (name.data() != message.data() || location_end == message.npos) return std::string(message);
  absl::string_view cause = message.substr(location_end + 3);
  if (const size_t end = cause.find(": ");
      absl::StartsWith(cause, "replica ") && end != cause.npos) {
    cause.remove_prefix(end + 2);
  }
  return absl::StrCat(name, ": ", cause);
}

template <typename Response>
void RedactShardLists(Response& response) {
  for (std::string& name : *response.mutable_unreachable()) RedactShardName(name);
  for (std::string& name : *response.mutable_lagging()) RedactShardName(name);
}

void RedactResponse(v1::ExplainResponse& response) { RedactShardLists(response); }
void RedactResponse(v1::ExtractFeaturesResponse& response) { RedactShardLists(response); }
void RedactResponse(v1::GatherEvidenceResponse& response) { RedactShardLists(response); }

void RedactResponse(v1::SearchResponse& response) {
  RedactShardLists(response);
  if (!response.has_timings()) return;
  for (v1::ShardTiming& timing : *response.mutable_timings()->mutable_shards()) {
    RedactShardName(*timing.mutable_shard());
  }
}

void RedactResponse(v1::MultiSearchResponse& response) {
  for (v1::SearchResult& result : *response.mutable_results()) {
    if (result.has_response()) RedactResponse(*result.mutable_response());
    if (!result.has_error()) continue;
    result.mutable_error()->set_message(RedactErrorMessage(
        static_cast<absl::StatusCode>(result.error().code()), result.error().message()));
  }
}

void RedactResponse(v1::CheckCollectionResponse& response) {
  for (std::string& problem : *response.mutable_problems()) {
    problem = absl::StrCat(FindShardName(problem), ": ", RedactCause("", "it has a problem"));
  }
}

void RedactResponse(v1::GetStatusResponse& response) {
  const auto redact = [](std::string& error, const char* summary) {
    if (!error.empty()) error = RedactCause(error, summary);
  };
  for (std::string& name : *response.mutable_spares()) RedactShardName(name);
  for (v1::ShardStatus& shard : *response.mutable_shards()) {
    RedactShardName(*shard.mutable_name());
    redact(*shard.mutable_error(), "it is down");
    if (!shard.error().empty()) shard.set_error(absl::StrCat(shard.name(), ": ", shard.error()));
    redact(*shard.mutable_write_error(), "it refuses writes");
    // Disk use and log positions measure all collections together.
    shard.clear_disk_bytes();
    for (v1::ReplicaStatus& replica : *shard.mutable_replicas()) {
      replica.clear_address();
      replica.clear_disk_bytes();
      replica.clear_position();
      redact(*replica.mutable_error(), "it has a fault");
    }
  }
}

template <typename... Responses>
void RedactIfOneOf(google::protobuf::Message& message) {
  const google::protobuf::Descriptor* const type = message.GetDescriptor();
  ((type == Responses::descriptor() ? RedactResponse(static_cast<Responses&>(message)) : void()),
   ...);
}

}  // namespace

absl::Status RedactLocations(const absl::Status& status) {
  if (status.ok()) return status;
  return WithMessage(status, RedactErrorMessage(status.code(), status.message()));
}

void RedactLocations(google::protobuf::Message& response) {
  RedactIfOneOf<v1::SearchResponse, v1::MultiSearchResponse, v1::ExplainResponse,
                v1::ExtractFeaturesResponse, v1::GatherEvidenceResponse,
                v1::CheckCollectionResponse, v1::GetStatusResponse>(response);
}

}  // namespace fieldstone::auth
