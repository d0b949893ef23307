#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace fieldstone::indexer {

// The first 20 distinct names added, for listing in a message. It is bounded because some files use
// data as keys. Not thread-safe.
class BoundedNameSet {
 public:
  void Add(std::string_view name);
  void Add(const BoundedNameSet& other);

  bool empty() const { return names_.empty(); }
  // Returns the names quoted and sorted, such as `"author", "year"`.
  std::string ToString() const;

 private:
  std::set<std::string, std::less<>> names_;
  bool overflowed_ = false;
};

}  // namespace fieldstone::indexer
