#pragma once

#include <unistd.h>
#include <zstd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>

#include "gtest/gtest.h"
#include "tests/support/temp_directory.h"

namespace fieldstone {

// A test fixture with its own temporary directory.
class FileTest : public testing::Test {
 protected:
  std::string GetPath(std::string_view name) const { return directory_.path() / name; }

  // Returns the file's path.
  std::string Write(std::string_view name, std::string_view bytes) const {
    std::filesystem::create_directories(std::filesystem::path(GetPath(name)).parent_path());
    std::ofstream(GetPath(name), std::ios::binary) << bytes;
    return GetPath(name);
  }

 private:
  TempDirectory directory_;
};

// A pipe that can be opened by name.
class Pipe {
 public:
  Pipe() { EXPECT_EQ(pipe(ends_.data()), 0); }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close(ends_[0]);
    Close();
  }

  std::string path() const { return "/dev/fd/" + std::to_string(ends_[0]); }
  void Write(std::string_view bytes) {
    EXPECT_EQ(write(ends_[1], bytes.data(), bytes.size()), std::ssize(bytes));
  }
  void Close() { close(std::exchange(ends_[1], -1)); }

 private:
  std::array<int, 2> ends_{};
};

inline std::string CompressZstd(const std::string& text) {
  std::string bytes(ZSTD_compressBound(text.size()), '\0');
  bytes.resize(ZSTD_compress(bytes.data(), bytes.size(), text.data(), text.size(), 1));
  return bytes;
}

}  // namespace fieldstone
