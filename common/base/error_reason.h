#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

// Machine-readable reasons that distinguish errors with the same status code. A reason is a payload
// of the absl::Status, and crosses the network as a google.rpc.ErrorInfo (common/rpc/status.h) or
// as fieldstone.v1.Error.reason. Constructing a status from another's code and message loses it:
// use WithMessage(), WithPrefix() or WithCode().
//
// Header-only, because the installed client library has no objects of common/base.
namespace fieldstone {

// docs/api.md lists these. Keep them in the order of kErrorReasons.
enum class ErrorReason : uint8_t {
  // Admission control rejected the call. It can be retried with backoff.
  kOverloaded,
  // The API key has exceeded its request rate.
  kRateLimited,
  kWriteQueueFull,
  kRequestTooLarge,
  kPageTokenExpired,
  // The shard is missing writes that it had acknowledged.
  kLostWrites,
  // The replica is not its shard's leader, and has not applied the write.
  kNotTheWriter,
  kDiskStalled,

  // The rest have the code ABORTED.

  // The document's version differs from `if_version`.
  kVersionConflict,
  // `external_version` does not exceed the stored one.
  kStaleExternalVersion,
  // The request was planned with another catalog revision than the shard's or the broker's.
  kStaleCatalog,
  // A compare-and-swap of the catalog lost to a concurrent update.
  kCatalogConflict,
  // The server is not the shard that the request targets, or has left the cluster.
  kWrongShard,
  // The shard has restarted since the broker checked it for lost writes.
  kShardRestarted,
  // Broker and shard have different analyzer fingerprints.
  kAnalyzerMismatch,
  // Writes are, or were, frozen for a switch to a reindexed collection.
  kWritesFrozen,
  // The collection was deleted, or replaced by reindexing, during the call.
  kCollectionDeleted,
  // The reindex was cancelled or taken over by a later call.
  kReindexSuperseded,
};

struct ErrorReasonSpec {
  // Part of the public API: never change one.
  const char* name;
  absl::StatusCode code;
  // Whether messages contain "NAME: " too, for clients that match on the text.
  bool is_in_message = false;
};

// Indexed by ErrorReason.
inline constexpr auto kErrorReasons = std::to_array<ErrorReasonSpec>({
    {"OVERLOADED", absl::StatusCode::kResourceExhausted, true},
    {"RATE_LIMITED", absl::StatusCode::kResourceExhausted, true},
    {"WRITE_QUEUE_FULL", absl::StatusCode::kResourceExhausted, true},
    {"REQUEST_TOO_LARGE", absl::StatusCode::kResourceExhausted, true},
    {"PAGE_TOKEN_EXPIRED", absl::StatusCode::kFailedPrecondition, true},
    {"LOST_WRITES", absl::StatusCode::kFailedPrecondition, true},
    {"NOT_THE_WRITER", absl::StatusCode::kUnavailable, true},
    {"DISK_STALLED", absl::StatusCode::kUnavailable, true},
    {"VERSION_CONFLICT", absl::StatusCode::kAborted},
    {"STALE_EXTERNAL_VERSION", absl::StatusCode::kAborted},
    {"STALE_CATALOG", absl::StatusCode::kAborted},
    {"CATALOG_CONFLICT", absl::StatusCode::kAborted},
    {"WRONG_SHARD", absl::StatusCode::kAborted},
    {"SHARD_RESTARTED", absl::StatusCode::kAborted},
    {"ANALYZER_MISMATCH", absl::StatusCode::kAborted},
    {"WRITES_FROZEN", absl::StatusCode::kAborted},
    {"COLLECTION_DELETED", absl::StatusCode::kAborted},
    {"REINDEX_SUPERSEDED", absl::StatusCode::kAborted},
});
static_assert(kErrorReasons.size() == static_cast<size_t>(ErrorReason::kReindexSuperseded) + 1);

// The ErrorInfo domain of all reasons, and the type URL of an ErrorInfo in a list of details.
inline constexpr char kErrorDomain[] = "fieldstone";
inline constexpr char kErrorInfoTypeUrl[] = "type.googleapis.com/google.rpc.ErrorInfo";
// The key of the status payload that holds a reason's name.
inline constexpr char kReasonPayloadKey[] = "fieldstone/reason";

constexpr const char* GetReasonName(ErrorReason reason) {
  return kErrorReasons[static_cast<size_t>(reason)].name;
}

// Returns the name of the reason of `error`, or that of its code, such as "NOT_FOUND", if it has
// none.
inline std::string GetReasonName(const absl::Status& error) {
  const auto payload = error.GetPayload(kReasonPayloadKey);
  return payload ? std::string(*payload) : absl::StatusCodeToString(error.code());
}

inline bool HasReason(const absl::Status& status, ErrorReason reason) {
  if (status.ok()) return false;
  const auto payload = status.GetPayload(kReasonPayloadKey);
  return payload && *payload == GetReasonName(reason);
}

// Returns an error with `reason` and its status code. Prefixes `message` with "NAME: " if the
// reason has `is_in_message`.
inline absl::Status MakeErrorWithReason(ErrorReason reason, absl::string_view message) {
  const ErrorReasonSpec& spec = kErrorReasons[static_cast<size_t>(reason)];
  absl::Status error(spec.code, spec.is_in_message ? absl::StrCat(spec.name, ": ", message)
                                                   : std::string(message));
  error.SetPayload(kReasonPayloadKey, absl::Cord(spec.name));
  return error;
}

// Returns `error` with the reason of `cause`, unless it already has one. For an error that
// summarizes several causes.
inline absl::Status WithReasonOf(absl::Status error, const absl::Status& cause) {
  const auto payload = cause.GetPayload(kReasonPayloadKey);
  if (payload && !error.GetPayload(kReasonPayloadKey))
    error.SetPayload(kReasonPayloadKey, *payload);
  return error;
}

// Returns `status` with `code` and `message`, and all its payloads. OK is returned unchanged.
inline absl::Status WithCodeAndMessage(const absl::Status& status, absl::StatusCode code,
                                       absl::string_view message) {
  if (status.ok()) return status;
  absl::Status result(code, message);
  status.ForEachPayload([&result](absl::string_view key, const absl::Cord& payload) {
    result.SetPayload(key, payload);
  });
  return result;
}

inline absl::Status WithMessage(const absl::Status& status, absl::string_view message) {
  return WithCodeAndMessage(status, status.code(), message);
}

inline absl::Status WithCode(const absl::Status& status, absl::StatusCode code) {
  return WithCodeAndMessage(status, code, status.message());
}

// Returns `status` with the message "PREFIX: MESSAGE". OK is returned unchanged.
inline absl::Status WithPrefix(const absl::Status& status, absl::string_view prefix) {
  return status.ok() ? status : WithMessage(status, absl::StrCat(prefix, ": ", status.message()));
}

// Rebuilds a status that was received from a peer; `reason_name` is the peer's GetReasonName(). It
// is empty if the peer predates reasons, and the reason is then taken from the message. A name that
// this release does not know is preserved.
inline absl::Status DecodeError(absl::StatusCode code, absl::string_view message,
                                absl::string_view reason_name) {
  constexpr size_t kMaxReasonBytes = 63;  // The limit of ErrorInfo.reason.
  absl::Status error(code, message);
  if (error.ok()) return error;
  if (reason_name.empty()) {
    const auto spec = std::ranges::find_if(kErrorReasons, [&](const ErrorReasonSpec& candidate) {
      return candidate.is_in_message && candidate.code == code &&
             absl::StrContains(message, candidate.name);
    });
    if (spec != kErrorReasons.end()) error.SetPayload(kReasonPayloadKey, absl::Cord(spec->name));
  } else if (reason_name.size() <= kMaxReasonBytes &&
             reason_name != absl::StatusCodeToString(code)) {
    error.SetPayload(kReasonPayloadKey, absl::Cord(reason_name));
  }
  return error;
}

// These two also test the code, which a caller may have changed to stop retries.
inline bool IsOverloaded(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && HasReason(status, ErrorReason::kOverloaded);
}

inline bool IsWriteQueueFull(const absl::Status& status) {
  return absl::IsResourceExhausted(status) && HasReason(status, ErrorReason::kWriteQueueFull);
}

inline absl::Status PageTokenExpiredError(const char* cause) {
  return MakeErrorWithReason(ErrorReason::kPageTokenExpired,
                             absl::StrCat("the page token has expired, since ", cause,
                                          ": start again from the first page"));
}

}  // namespace fieldstone
