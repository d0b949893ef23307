#pragma once

#include <string>

namespace fieldstone {

// Returns the version string of the analyzer. It changes whenever some text could produce different
// terms, through the rules in this directory or through ICU's Unicode data. Indexes record it, and
// are rebuilt when it differs.
const std::string& GetAnalyzerVersion();

}  // namespace fieldstone
