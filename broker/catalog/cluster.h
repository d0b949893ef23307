#pragma once

#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "broker/catalog/catalog_client.h"
#include "broker/catalog/fan_out.h"
#include "broker/catalog/shard_registry.h"

namespace fieldstone::broker {

// The timeout of a read whose caller set no deadline.
inline constexpr std::chrono::seconds kDefaultTimeout{30};

// A broker's access to its shards and to the catalog that they store. Each member is thread-safe,
// and uses only those declared before it.
struct Cluster {
  // `clients` is in routing order and not empty.
  Cluster(std::vector<std::unique_ptr<ShardClient>> clients, ScalingOptions scaling)
      : shards(std::move(clients), std::move(scaling)), fan_out(shards), catalog(shards, fan_out) {}

  ShardRegistry shards;
  FanOut fan_out;
  CatalogClient catalog;
};

}  // namespace fieldstone::broker
