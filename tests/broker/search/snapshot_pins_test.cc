#include "shard/server/snapshot_pins.h"

#include <chrono>
#include <memory>

#include "gtest/gtest.h"

namespace fieldstone::shard {
namespace {

using namespace std::chrono_literals;

// SnapshotPins never dereferences a snapshot, so any distinct address works.
std::shared_ptr<const Snapshot> MakeFakeSnapshot() {
  return std::reinterpret_pointer_cast<const Snapshot>(std::make_shared<int>());
}

TEST(SnapshotPinsTest, HoldsASnapshotUnderOnePinUntilItsLatestExpiry) {
  const Deadline start;
  const auto snapshot = MakeFakeSnapshot();
  SnapshotPins pins;
  const uint64_t pin = pins.Pin(snapshot, start + 2s);
  EXPECT_EQ(pins.Pin(snapshot, start + 3s), pin);
  EXPECT_EQ(pins.Pin(snapshot, start + 1s), pin);
  EXPECT_EQ(pins.Expire(start + 2s), start + 3s);
  EXPECT_EQ(pins.Find(pin), snapshot);
  EXPECT_NE(SnapshotPins().Pin(snapshot, start), pin);

  EXPECT_EQ(pins.Expire(start + 3s), kNoDeadline);
  EXPECT_EQ(pins.Find(pin), nullptr);
  EXPECT_EQ(snapshot.use_count(), 1);
}

TEST(SnapshotPinsTest, EvictsThePinThatExpiresFirstWhenFull) {
  const Deadline start;
  SnapshotPins pins;
  const uint64_t long_pin = pins.Pin(MakeFakeSnapshot(), start + 9s);
  const uint64_t short_pin = pins.Pin(MakeFakeSnapshot(), start + 1s);
  for (size_t i = 2; i < SnapshotPins::kCapacity; ++i) pins.Pin(MakeFakeSnapshot(), start + 5s);
  EXPECT_NE(pins.Find(short_pin), nullptr);
  pins.Pin(MakeFakeSnapshot(), start + 5s);
  EXPECT_EQ(pins.Find(short_pin), nullptr);
  EXPECT_NE(pins.Find(long_pin), nullptr);
}

}  // namespace
}  // namespace fieldstone::shard
