#include "shard/replication/topic_settings.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/mutex.h"
#include "common/base/status_macros.h"

namespace fieldstone::replication {
namespace {

constexpr char kCleanupPolicy[] = "cleanup.policy";
constexpr char kDeleteRetention[] = "delete.retention.ms";
constexpr char kMaxMessageBytes[] = "max.message.bytes";
constexpr char kMinInsyncReplicas[] = "min.insync.replicas";
constexpr char kUncleanElection[] = "unclean.leader.election.enable";

constexpr std::chrono::milliseconds kTombstoneLifetime = std::chrono::days(7);
// Covers a key with the longest id, the headers, and compression that enlarges its input.
constexpr int64_t kRecordOverheadBytes = 8 << 10;

// A setting of Fieldstone's, with the values to try in order.
struct DefaultSetting {
  std::string name;
  std::vector<std::string> values;
};

std::string FormatMilliseconds(std::chrono::milliseconds duration) {
  return std::to_string(duration.count());
}

// Kafka never compacts the active segment, and by default compacts the others only once half of
// their bytes are new. A deleted document could stay in a large, quiet topic indefinitely.
std::vector<DefaultSetting> GetCompactionDefaults() {
  const std::string day = FormatMilliseconds(std::chrono::days(1));
  return {{"segment.ms", {FormatMilliseconds(std::chrono::hours(6)), day}},
          {"max.compaction.lag.ms", {day, FormatMilliseconds(std::chrono::days(7))}}};
}

std::vector<DefaultSetting> GetCreationDefaults(int replication_factor) {
  std::vector<DefaultSetting> defaults = {
      {kMinInsyncReplicas, {std::to_string(std::min(replication_factor, 2))}},
      {kUncleanElection, {"false"}},
      {kDeleteRetention, {FormatMilliseconds(kTombstoneLifetime)}},
      // Confluent Cloud allows 8 MiB.
      {kMaxMessageBytes, {std::to_string(kMaxRecordBytes), std::to_string(8 << 20)}}};
  for (DefaultSetting& setting : GetCompactionDefaults()) defaults.push_back(std::move(setting));
  return defaults;
}

std::optional<int64_t> FindInteger(const TopicSettings& settings, const std::string& name) {
  const auto found = settings.find(name);
  int64_t value = 0;
  if (found == settings.end() || !absl::SimpleAtoi(found->second, &value)) return std::nullopt;
  return value;
}

// Adds `setting` to `settings` with the first value that `submit` accepts, and returns OK. Returns
// the last error, with `settings` unchanged, if it rejects all or fails in another way.
absl::Status AddFirstAccepted(const DefaultSetting& setting, TopicSettings& settings,
                              absl::FunctionRef<absl::Status(const TopicSettings&)> submit) {
  absl::Status status;
  for (const std::string& value : setting.values) {
    TopicSettings candidate = settings;
    candidate[setting.name] = value;
    status = submit(candidate);
    if (status.ok()) settings = std::move(candidate);
    if (!absl::IsInvalidArgument(status)) break;
  }
  return status;
}

// A replica prepares its topics again after every failure, twice a second.
void WarnOnce(const std::string& topic, const DefaultSetting& setting, const absl::Status& cause) {
  struct WarnedSettings {
    Mutex mutex;
    std::set<std::pair<std::string, std::string>> keys ABSL_GUARDED_BY(mutex);
  };
  static auto& warned = *new WarnedSettings();
  const MutexLock lock(warned.mutex);
  if (!warned.keys.emplace(topic, setting.name).second) return;
  spdlog::warn("deleted documents stay longer in the Kafka topic {} until you set its {}={}: {}",
               topic, setting.name, setting.values.front(), std::string(cause.message()));
}

}  // namespace

absl::StatusOr<TopicLimits> CheckTopicSettings(const std::string& topic, int replication_factor,
                                               const TopicSettings& settings) {
  constexpr int64_t kKafkaMaxMessageBytes = 1 << 20;
  constexpr int64_t kMinMessageBytes = 64 << 10;
  constexpr std::chrono::milliseconds kKafkaRetention = std::chrono::days(1);
  // With less, replicas would do nothing but rebuild.
  constexpr std::chrono::milliseconds kMinRetention = std::chrono::seconds(5);

  const auto make_error = [&](const char* name, const std::string& expected) {
    return absl::FailedPreconditionError(
        absl::StrCat("the Kafka topic ", topic, " must not have ", name, "=", settings.at(name),
                     ", under which writes could be lost: set it to ", expected));
  };
  for (const auto& [name, expected] :
       {std::pair<const char*, const char*>(kCleanupPolicy, "compact"),
        {kUncleanElection, "false"}}) {
    if (settings.contains(name) && settings.at(name) != expected) return make_error(name, expected);
  }
  // With a replication factor of two, one is reasonable: Kafka then accepts writes while a broker
  // is down.
  if (replication_factor > 2 && FindInteger(settings, kMinInsyncReplicas).value_or(2) < 2)
    return make_error(kMinInsyncReplicas, "2");

  const int64_t message_bytes =
      FindInteger(settings, kMaxMessageBytes).value_or(kKafkaMaxMessageBytes);
  if (message_bytes < kMinMessageBytes) {
    return absl::FailedPreconditionError(absl::StrCat("the Kafka topic ", topic, " has ",
                                                      kMaxMessageBytes, "=", message_bytes,
                                                      ": set it to at least ", kMinMessageBytes));
  }
  std::chrono::milliseconds retention(
      FindInteger(settings, kDeleteRetention).value_or(kKafkaRetention.count()));
  // Redpanda reports -1 for a topic whose tombstones it never removes.
  if (retention.count() < 0) retention = std::chrono::milliseconds::max();
  if (retention < kMinRetention)
    return make_error(kDeleteRetention, FormatMilliseconds(kTombstoneLifetime));
  return TopicLimits{
      .tombstone_retention = retention,
      .max_value_bytes = std::min<size_t>(kMaxDocumentBytes, message_bytes - kRecordOverheadBytes)};
}

absl::Status CreateTopic(const TopicAdmin& admin, int replication_factor,
                         const TopicSettings& configured) {
  using enum TopicAdmin::Mode;
  const std::vector<DefaultSetting> defaults = GetCreationDefaults(replication_factor);
  TopicSettings settings = configured;
  settings.emplace(kCleanupPolicy, "compact");
  TopicSettings preferred = settings;
  for (const DefaultSetting& setting : defaults)
    preferred.emplace(setting.name, setting.values.front());
  RETURN_IF_ERROR(CheckTopicSettings(admin.topic(), replication_factor, preferred).status());
  absl::Status rejection = admin.Create(replication_factor, preferred, kApply);
  if (!absl::IsInvalidArgument(rejection)) return rejection;

  // Services word their rejections differently, so each default is validated separately.
  for (const DefaultSetting& setting : defaults) {
    if (settings.contains(setting.name)) continue;
    absl::Status status = AddFirstAccepted(setting, settings, [&](const TopicSettings& candidate) {
      return admin.Create(replication_factor, candidate, kValidateOnly);
    });
    if (!status.ok() && !absl::IsInvalidArgument(status)) return status;
  }
  RETURN_IF_ERROR(admin.Create(replication_factor, settings, kApply));
  spdlog::warn("{}; made it with {}", std::string(rejection.message()),
               absl::StrJoin(settings, ", ", absl::PairFormatter("=")));
  return absl::OkStatus();
}

void BoundCompactionLag(const TopicAdmin& admin, const TopicAdmin::Description& description,
                        const TopicSettings& configured) {
  TopicSettings overrides = description.overrides;
  // The request replaces all overrides. Unless the service reports them in full, it could revert
  // cleanup.policy to "delete".
  const bool can_alter = overrides.contains(kCleanupPolicy) && !description.has_hidden_override;
  for (DefaultSetting& setting : GetCompactionDefaults()) {
    if (configured.contains(setting.name)) setting.values = {configured.at(setting.name)};
    const std::optional<int64_t> current = FindInteger(description.effective, setting.name);
    int64_t target = 0;
    if (!current || overrides.contains(setting.name) ||
        !absl::SimpleAtoi(setting.values.front(), &target) || (*current > 0 && *current <= target))
      continue;
    const absl::Status status =
        can_alter ? AddFirstAccepted(setting, overrides,
                                     [&](const TopicSettings& candidate) {
                                       return admin.ReplaceOverrides(candidate);
                                     })
                  : absl::FailedPreconditionError(
                        "Fieldstone alters only topics that report their own cleanup.policy");
    if (status.ok()) {
      spdlog::info("set {}={} on the Kafka topic {}", setting.name, overrides[setting.name],
                   admin.topic());
    } else if (!absl::IsCancelled(status)) {
      WarnOnce(admin.topic(), setting, status);
    }
  }
}

}  // namespace fieldstone::replication
