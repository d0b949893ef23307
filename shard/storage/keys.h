#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shard/segment/bytes.h"

// The keys of a shard's database. docs/storage.md describes them. Numbers are big-endian, so keys
// sort as their numbers do, and all of a collection's or segment's keys lie in
// [Prefix(id), Prefix(id + 1)).
namespace fieldstone::shard::keys {

inline std::string Prefix(uint64_t owner) {
  std::string key;
  Append(key, __builtin_bswap64(owner));
  return key;
}

inline std::string Numbered(uint64_t owner, uint64_t number) {
  std::string key = Prefix(owner);
  Append(key, __builtin_bswap64(number));
  return key;
}

// These decode the first and the last 8 bytes of `key`.
inline uint64_t DecodePrefix(std::string_view key) {
  return __builtin_bswap64(Load<uint64_t>(key.data()));
}
inline uint64_t DecodeSuffix(std::string_view key) {
  return DecodePrefix(key.substr(key.size() - 8));
}
// A key of the `ids` family.
inline std::string Id(uint64_t collection, std::string_view id) {
  return Prefix(collection).append(id);
}

// The keys of the state family. The shard's own have the prefix 0, which is no collection's id.
inline std::string ShardUid() { return Prefix(0) + "uid"; }
inline std::string Catalog() { return Prefix(0) + "catalog"; }
inline std::string LogPosition() { return Prefix(0) + "position"; }
inline std::string WritePosition() { return Prefix(0) + "writes"; }
inline std::string WriteHistory() { return Prefix(0) + "history"; }
inline std::string Orphans() { return Prefix(0) + "orphans"; }
inline std::string Manifest(uint64_t collection) { return Prefix(collection) + "manifest"; }
inline std::string NextSequence(uint64_t collection) { return Prefix(collection) + "next"; }
inline std::string OriginBound(uint64_t collection) { return Prefix(collection) + "origins"; }
inline std::string Tombstone(uint64_t collection, uint64_t sequence) {
  return Prefix(collection) + "t" + Prefix(sequence);
}
inline std::string ChangeLogEntry(uint64_t collection, uint64_t sequence) {
  return Prefix(collection) + "l" + Prefix(sequence);
}
inline std::string IdempotencyRecord(uint64_t collection, std::string_view request_id) {
  return (Prefix(collection) + "r").append(request_id);
}
inline std::string ExternalVersion(uint64_t collection, std::string_view id) {
  return (Prefix(collection) + "v").append(id);
}
inline std::string ExternalVersionsEnd(uint64_t collection) { return Prefix(collection) + "w"; }
inline bool IsIdempotencyRecord(std::string_view key) { return key.size() > 8 && key[8] == 'r'; }

}  // namespace fieldstone::shard::keys
