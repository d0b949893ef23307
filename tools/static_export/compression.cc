#include "tools/static_export/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <new>

namespace fieldstone::static_search {

std::string Deflate(std::initializer_list<std::string_view> parts) {
  z_stream stream{};
  // Higher levels take up to three times as long over lists, and save about 1%.
  constexpr int kLevel = 4;
  if (deflateInit(&stream, kLevel) != Z_OK) throw std::bad_alloc();
  std::string deflated;
  std::array<Bytef, 16 << 10> buffer;
  for (const std::string_view& part : parts) {
    stream.next_in = reinterpret_cast<const Bytef*>(part.data());
    stream.avail_in = part.size();
    do {
      stream.next_out = buffer.data();
      stream.avail_out = buffer.size();
      deflate(&stream, &part + 1 == parts.end() ? Z_FINISH : Z_BLOCK);
      deflated.append(buffer.begin(), buffer.end() - stream.avail_out);
    } while (stream.avail_out == 0);
  }
  deflateEnd(&stream);
  return deflated;
}

}  // namespace fieldstone::static_search
