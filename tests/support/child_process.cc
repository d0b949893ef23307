#include "tests/support/child_process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "common/base/deadline.h"
#include "gtest/gtest.h"

namespace fieldstone::cli {
namespace {

std::string ReadStreamFile(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

FileDescriptor OpenStream(const std::filesystem::path& path) {
  return FileDescriptor::Open(path, O_RDWR | O_CREAT, 0600);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result) {
  return stream << "exit status " << result.status << "\nstdout: " << result.out
                << "\nstderr: " << result.err;
}

ChildProcess::ChildProcess(Arguments arguments, const std::string& input, int output,
                           const char* program) {
  std::ofstream(streams_.path() / "in") << input;
  const FileDescriptor in = OpenStream(streams_.path() / "in");
  const FileDescriptor out = OpenStream(streams_.path() / "out");
  const FileDescriptor err = OpenStream(streams_.path() / "err");
  arguments.insert(arguments.begin(), program != nullptr ? program : FIELDSTONE_PROGRAM);
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  const pid_t pid = fork();
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // A test that crashes leaves no server behind.
    dup2(in.get(), STDIN_FILENO);
    dup2(output >= 0 ? output : out.get(), STDOUT_FILENO);
    dup2(err.get(), STDERR_FILENO);
    execv(argv[0], argv.data());
    _exit(127);
  }
  EXPECT_GT(pid, 0);
  if (pid > 0) pid_ = pid;
}

ChildProcess::~ChildProcess() { Stop(SIGKILL); }

bool ChildProcess::WaitForLog(const std::string& text) const {
  const Deadline deadline = Clock::now() + std::chrono::seconds(30);
  while (ReadStreamFile(streams_.path() / "err").find(text) == std::string::npos) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

std::string ChildProcess::WaitForAddress() const {
  const std::string marker = "listening on ";
  const bool listening = WaitForLog(marker);
  const std::string log = ReadStreamFile(streams_.path() / "err");
  EXPECT_TRUE(listening) << log;
  std::string address;
  if (listening) std::istringstream(log.substr(log.find(marker) + marker.size())) >> address;
  return address;
}

ProcessResult ChildProcess::Wait() {
  int status = 0;
  if (pid_) waitpid(*pid_, &status, 0);
  pid_.reset();
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = ReadStreamFile(streams_.path() / "out"),
          .err = ReadStreamFile(streams_.path() / "err")};
}

void ChildProcess::Signal(int signal) const {
  if (pid_) kill(*pid_, signal);
}

ProcessResult ChildProcess::Stop(int signal) {
  Signal(signal);
  return Wait();
}

ReservedPort::ReservedPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const int on = 1;
  setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  EXPECT_EQ(bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size);
  address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

}  // namespace fieldstone::cli
