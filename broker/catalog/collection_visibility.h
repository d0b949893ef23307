#pragma once

#include <functional>
#include <string>

#include "fieldstone/v1/collection.pb.h"

// Hides collections from callers whose API key is limited to other collections.
namespace fieldstone::broker {

// Returns whether the caller may see the collection or alias `name`. A null filter allows all.
using VisibilityFilter = std::function<bool(const std::string& name)>;

// Returns whether `visibility` allows the name of `collection` or any of its aliases.
bool IsVisible(const v1::Collection& collection, const VisibilityFilter& visibility);

// Enables a process-wide mode in which errors list no collections, and a page token is valid only
// for the collection that its request names. It cannot be disabled.
void KeepCollectionsPrivate();
bool CollectionsArePrivate();

}  // namespace fieldstone::broker
