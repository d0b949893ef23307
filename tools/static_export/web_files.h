#pragma once

#include <span>

#include "common/base/embedded_file.h"

namespace fieldstone::static_search {

// Returns the files of tools/static_export/web, which are compiled into the program.
std::span<const EmbeddedFile> WebFiles();

}  // namespace fieldstone::static_search
