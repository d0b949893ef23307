#include "common/telemetry/process_metrics.h"

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace fieldstone::telemetry {
namespace {

const std::chrono::duration<double> kProcessStartTime =
    std::chrono::system_clock::now().time_since_epoch();

double CountEntries(const char* directory) {
  std::error_code error;
  double count = 0;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    ++count;
  }
  return count;
}

}  // namespace

void ReportProcessMetrics(Scrape& scrape) {
  scrape.Gauge("process_start_time_seconds", "When the process started, since 1970.",
               kProcessStartTime.count());
  scrape.Counter("process_cpu_seconds_total", "Processor time, user and system.",
                 static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  scrape.Gauge("process_resident_memory_bytes", "Resident memory.",
               resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)));
  scrape.Gauge("process_threads", "Threads.", CountEntries("/proc/self/task"));
  scrape.Gauge("process_open_fds", "Open files and sockets.", CountEntries("/proc/self/fd"));
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    scrape.Gauge("process_max_fds", "The limit on open files and sockets.",
                 static_cast<double>(files.rlim_cur));
  }
}

}  // namespace fieldstone::telemetry
