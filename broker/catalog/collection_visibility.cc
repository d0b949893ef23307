#include "broker/catalog/collection_visibility.h"

#include <algorithm>
#include <atomic>

namespace fieldstone::broker {
namespace {

std::atomic<bool> collections_are_private = false;

}  // namespace

bool IsVisible(const v1::Collection& collection, const VisibilityFilter& visibility) {
  return !visibility || visibility(collection.name()) ||
         std::ranges::any_of(collection.aliases(), std::cref(visibility));
}

void KeepCollectionsPrivate() { collections_are_private = true; }
bool CollectionsArePrivate() { return collections_are_private; }

}  // namespace fieldstone::broker
