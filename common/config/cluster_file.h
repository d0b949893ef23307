#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace fieldstone::cluster {

// The Kafka cluster and topics that hold a replicated cluster's log.
struct KafkaSettings {
  bool operator==(const KafkaSettings&) const = default;

  // Prefix of topic names and transactional ids.
  std::string prefix = "fieldstone";
  // librdkafka's properties, "bootstrap.servers" among them. They may hold secrets.
  std::map<std::string, std::string> client;
  // Applies to topics that Fieldstone creates. Zero means 3.
  int replication_factor = 0;
  // Kafka configuration for those topics, which overrides Fieldstone's defaults.
  std::map<std::string, std::string> topic;
};

// A parsed and validated cluster file, which docs/growth.md describes.
struct ClusterFile {
  // Errors are INVALID_ARGUMENT. They name the file, the line and the rule, and never a secret.
  static absl::StatusOr<ClusterFile> Read(const std::filesystem::path& path);
  // For brokers, which are not given Kafka's secrets: leaves each ${NAME} under `kafka` as it is.
  static absl::StatusOr<ClusterFile> ReadWithoutSecrets(const std::filesystem::path& path);

  bool operator==(const ClusterFile&) const = default;
  bool is_replicated() const { return !kafka.client.empty(); }

  KafkaSettings kafka;
  // In routing order, the addresses of each shard's replicas. Without Kafka a shard has one.
  std::vector<std::vector<std::string>> shards;
};

}  // namespace fieldstone::cluster
