#pragma once

#include <string_view>

namespace fieldstone {

// A file that cmake/Embed.cmake has compiled in.
struct EmbeddedFile {
  std::string_view name;  // The path relative to the embedded directory.
  std::string_view content;
};

}  // namespace fieldstone
