#pragma once

#include <span>

#include "common/base/embedded_file.h"

namespace fieldstone::http {

// The files of broker/http/console.
std::span<const EmbeddedFile> ConsoleFiles();

}  // namespace fieldstone::http
