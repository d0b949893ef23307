#include "common/config/cluster_file.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/excerpt.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/config/yaml_tree.h"

namespace fieldstone::cluster {
namespace {

using Kind = YamlNode::Kind;

constexpr size_t kMaxFileBytes = size_t{1} << 20;
constexpr size_t kMaxReplicas = 32;
// Kafka allows a topic's name 249 characters, and a suffix follows.
constexpr size_t kMaxPrefixBytes = 200;

enum class Variables : uint8_t { kExpand, kKeep };

// Whether `text` is not empty and has only ASCII letters, digits and `extra_characters`.
bool IsWord(absl::string_view text, absl::string_view extra_characters) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(c) || extra_characters.find(c) != absl::string_view::npos;
  });
}

bool IsAddress(absl::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == absl::string_view::npos) return false;
  absl::string_view host = text.substr(0, colon);
  const absl::string_view digits = text.substr(colon + 1);
  const bool bracketed = host.size() > 2 && host.front() == '[' && host.back() == ']';
  if (bracketed) host = host.substr(1, host.size() - 2);
  int port = 0;
  return IsWord(host, bracketed ? ":.%" : ".-_") && IsWord(digits, "") &&
         absl::SimpleAtoi(digits, &port) && port >= 1 && port <= UINT16_MAX;
}

absl::Status UnknownKeyError(const YamlNode& entry, const char* known_keys) {
  // After a punctuation mistake, a secret can be part of a key.
  const std::string key = IsWord(entry.key, "._-") ? " " + QuoteExcerpt(entry.key) : "";
  return entry.MakeError(absl::StrCat("unknown key", key, ": the keys here are ", known_keys));
}

// Returns a scalar's text, with the environment's value for each ${NAME}, and ${ for each $${.
absl::StatusOr<std::string> GetScalarText(const YamlNode& node, Variables variables) {
  if (node.kind != Kind::kScalar)
    return node.MakeError("expected one value here, such as \"text\" or 3");
  if (variables == Variables::kKeep) return node.text;
  std::string text;
  for (absl::string_view rest = node.text; !rest.empty();) {
    if (absl::ConsumePrefix(&rest, "$${")) {
      text += "${";
    } else if (absl::ConsumePrefix(&rest, "${")) {
      const std::string name(rest.substr(0, rest.find('}')));
      if (name.size() == rest.size() || !IsWord(name, "_")) {
        return node.MakeError("write a variable as ${NAME}, and a literal ${ as $${");
      }
      const char* const value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
      if (value == nullptr) {
        return node.MakeError(absl::StrCat("the environment variable ", name, " is not set"));
      }
      text += value;
      rest.remove_prefix(name.size() + 1);
    } else {
      text += rest.front();
      rest.remove_prefix(1);
    }
  }
  return text;
}

absl::StatusOr<std::map<std::string, std::string>> ReadProperties(const YamlNode& node,
                                                                  Variables variables) {
  if (node.kind != Kind::kMap && node.kind != Kind::kNull) {
    return node.MakeError(absl::StrCat("kafka.", node.key, " must be a map of names to values"));
  }
  std::map<std::string, std::string> properties;
  for (const YamlNode& entry : node.children) {
    if (!IsWord(entry.key, "._-")) return entry.MakeError("write a property as `name: value`");
    ASSIGN_OR_RETURN(properties[entry.key], GetScalarText(entry, variables));
  }
  return properties;
}

// Reads `prefix` or `replication_factor`.
absl::Status ReadKafkaValue(const YamlNode& entry, Variables variables, KafkaSettings& kafka) {
  ASSIGN_OR_RETURN(const std::string text, GetScalarText(entry, variables));
  if (variables == Variables::kKeep && text.find("${") != std::string::npos) {
    return absl::OkStatus();
  }
  if (entry.key == "prefix") {
    kafka.prefix = text;
    if (IsWord(text, "._-") && text.size() <= kMaxPrefixBytes) return absl::OkStatus();
    return entry.MakeError(absl::StrCat("kafka.prefix must be 1 to ", kMaxPrefixBytes,
                                        " of the characters a-z, A-Z, 0-9, '_', '-' and '.'"));
  }
  int& factor = kafka.replication_factor;
  if (absl::SimpleAtoi(text, &factor) && factor >= 1 && factor <= INT16_MAX) {
    return absl::OkStatus();
  }
  return entry.MakeError("kafka.replication_factor must be a whole number from 1 to 32767");
}

absl::StatusOr<KafkaSettings> ReadKafka(const YamlNode& node, Variables variables) {
  if (node.kind != Kind::kMap) return node.MakeError("kafka must be a map with the key client");
  KafkaSettings kafka;
  for (const YamlNode& entry : node.children) {
    if (entry.key == "client") {
      ASSIGN_OR_RETURN(kafka.client, ReadProperties(entry, variables));
    } else if (entry.key == "topic") {
      ASSIGN_OR_RETURN(kafka.topic, ReadProperties(entry, variables));
    } else if (entry.key == "prefix" || entry.key == "replication_factor") {
      RETURN_IF_ERROR(ReadKafkaValue(entry, variables, kafka));
    } else {
      return UnknownKeyError(entry, "client, prefix, replication_factor and topic");
    }
  }
  const auto servers = kafka.client.find("bootstrap.servers");
  if (servers == kafka.client.end() || servers->second.empty()) {
    return node.MakeError("kafka.client needs bootstrap.servers, such as \"kafka-1:9092\"");
  }
  return kafka;
}

// `seen` holds the addresses read so far, in lower case.
absl::StatusOr<std::string> ReadAddress(const YamlNode& node, std::set<std::string>& seen) {
  constexpr const char* kExpectedForm =
      "give HOST:PORT, such as \"10.0.0.7:7701\" or \"[::1]:7701\"";
  if (node.kind != Kind::kScalar)
    return node.MakeError(absl::StrCat("this is no address: ", kExpectedForm));
  ASSIGN_OR_RETURN(std::string address, GetScalarText(node, Variables::kExpand));
  if (!IsAddress(address)) {
    return node.MakeError(absl::StrCat(QuoteExcerpt(node.text), " is no address: ", kExpectedForm));
  }
  if (!seen.insert(absl::AsciiStrToLower(address)).second) {
    return node.MakeError(
        absl::StrCat(QuoteExcerpt(node.text), " is given twice: name each server once"));
  }
  return address;
}

absl::Status ReadShards(const YamlNode& node, ClusterFile& file) {
  if (node.kind != Kind::kSequence || node.children.empty() || node.children.size() > kMaxShards) {
    return node.MakeError(absl::StrCat("shards must be a list of 1 to ", kMaxShards,
                                       " shards, each an address or a list of addresses"));
  }
  std::set<std::string> seen;
  for (const YamlNode& shard : node.children) {
    const std::string name = absl::StrCat("shard ", file.shards.size());
    const std::vector<YamlNode> replicas =
        shard.kind == Kind::kSequence ? shard.children : std::vector{shard};
    if (replicas.empty() || replicas.size() > kMaxReplicas) {
      return shard.MakeError(absl::StrCat(name, " must have 1 to ", kMaxReplicas, " addresses"));
    }
    if (replicas.size() > 1 && !file.is_replicated()) {
      return shard.MakeError(absl::StrCat(name, " has ", replicas.size(),
                                          " replicas, which only Kafka can keep alike: add a kafka "
                                          "section, or give each shard one address"));
    }
    std::vector<std::string>& addresses = file.shards.emplace_back();
    for (const YamlNode& replica : replicas) {
      ASSIGN_OR_RETURN(addresses.emplace_back(), ReadAddress(replica, seen));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ClusterFile> ParseClusterFile(std::string_view yaml, Variables kafka_variables) {
  ASSIGN_OR_RETURN(const YamlNode root, YamlNode::Parse(yaml));
  ClusterFile file;
  const YamlNode* shards = nullptr;
  if (root.kind == Kind::kMap) {
    for (const YamlNode& entry : root.children) {
      if (entry.key == "shards") {
        shards = &entry;
      } else if (entry.key == "kafka") {
        ASSIGN_OR_RETURN(file.kafka, ReadKafka(entry, kafka_variables));
      } else {
        return UnknownKeyError(entry, "kafka and shards");
      }
    }
  }
  if (shards == nullptr) {
    return root.MakeError("the key shards is missing: write, for one, shards: [\"10.0.0.7:7701\"]");
  }
  RETURN_IF_ERROR(ReadShards(*shards, file));
  return file;
}

absl::StatusOr<ClusterFile> LoadClusterFile(const std::filesystem::path& path,
                                            Variables kafka_variables) {
  const std::string name = "the cluster file " + path.string();
  std::ifstream in(path, std::ios::binary);
  std::string yaml(kMaxFileBytes + 1, '\0');
  in.read(yaml.data(), std::ssize(yaml));
  if (!in.is_open() || in.bad()) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read ", name, ": ", std::generic_category().message(errno)));
  }
  if (!in.eof()) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " is larger than the limit of ", kMaxFileBytes >> 20, " MiB"));
  }
  yaml.resize(in.gcount());
  absl::StatusOr<ClusterFile> file = ParseClusterFile(yaml, kafka_variables);
  if (file.ok()) return file;
  return absl::InvalidArgumentError(absl::StrCat(name, ", ", file.status().message()));
}

}  // namespace

absl::StatusOr<ClusterFile> ClusterFile::Read(const std::filesystem::path& path) {
  return LoadClusterFile(path, Variables::kExpand);
}

absl::StatusOr<ClusterFile> ClusterFile::ReadWithoutSecrets(const std::filesystem::path& path) {
  return LoadClusterFile(path, Variables::kKeep);
}

}  // namespace fieldstone::cluster
