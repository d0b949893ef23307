#pragma once

#include <string>

namespace fieldstone::auth {

// Redacts API keys and the contents of PEM blocks in `text`. Error messages quote their arguments,
// and users sometimes pass a secret where a file name is expected.
std::string RedactSecrets(std::string text);

}  // namespace fieldstone::auth
