#pragma once

#include <sys/types.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "common/base/file_descriptor.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::cli {

using Arguments = std::vector<std::string>;

struct ProcessResult {
  // The exit status, or 128 plus the signal that ended the process.
  int status = 0;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result);

// A child process of the built `fieldstone`, or of `program`. Destruction kills it if it is still
// running.
class ChildProcess {
 public:
  // Standard output is captured, unless `output` is a file descriptor to redirect it to.
  explicit ChildProcess(Arguments arguments, const std::string& input = "", int output = -1,
                        const char* program = nullptr);
  ~ChildProcess();

  // Returns a server's HOST:PORT once it has logged it. Fails the test if it never does.
  std::string WaitForAddress() const;
  // Returns whether `text` appeared on standard error within 30 seconds.
  bool WaitForLog(const std::string& text) const;

  void Signal(int signal) const;
  ProcessResult Wait();
  ProcessResult Stop(int signal);

 private:
  TempDirectory streams_;
  std::optional<pid_t> pid_;
};

inline ProcessResult RunFieldstone(Arguments arguments, const std::string& input = "") {
  return ChildProcess(std::move(arguments), input).Wait();
}

// A loopback port that refuses connections until a server takes it, and that the kernel gives to
// no one else meanwhile.
class ReservedPort {
 public:
  ReservedPort();
  const std::string& address() const { return address_; }

 private:
  FileDescriptor socket_;
  std::string address_;
};

}  // namespace fieldstone::cli
