#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/base/deadline.h"

namespace prometheus {
class Counter;
class Gauge;
class Histogram;
struct MetricFamily;
}  // namespace prometheus

// The Prometheus metrics of this process. Everything except Scrape is thread-safe.
namespace fieldstone::telemetry {

// A series is never removed, so label values must not come from requests.
using Labels = std::map<std::string, std::string>;

// Counter, Gauge and Histogram are handles: those with equal names and labels share one series.
// Construction is slow, so keep them.
class Counter {
 public:
  Counter(const char* name, const char* help, const Labels& labels = {});
  void Add() const;

 private:
  prometheus::Counter* series_;
};

class Gauge {
 public:
  Gauge(const char* name, const char* help, const Labels& labels = {});
  void Add(double change) const;

 private:
  prometheus::Gauge* series_;
};

// In seconds, with buckets from 50 µs to 30 s.
class Histogram {
 public:
  Histogram(const char* name, const char* help, const Labels& labels = {});
  void Observe(Clock::duration time) const;

 private:
  prometheus::Histogram* series_;
};

// The length and the rejection count of a bounded queue.
struct QueueMetrics {
  explicit QueueMetrics(const char* queue);

  Gauge length;
  Counter rejections;
};

// Collects the metrics whose values are read on demand, for one scrape.
class Scrape {
 public:
  // Adds a series to a metric family. Valid until the scrape ends.
  using AddSeries = std::function<void(double value, const Labels& labels)>;

  explicit Scrape(std::vector<prometheus::MetricFamily>& families) : families_(families) {}

  // Each name may be given once.
  AddSeries AddGaugeFamily(const char* name, const char* help);
  void Gauge(const char* name, const char* help, double value) {
    AddGaugeFamily(name, help)(value, {});
  }
  void Counter(const char* name, const char* help, double value);

 private:
  std::vector<prometheus::MetricFamily>& families_;
};

// Registers `report`, for this object's lifetime, to be called on each scrape. Calls never overlap.
class Reporter {
 public:
  explicit Reporter(std::function<void(Scrape&)> report);
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter();

 private:
  const std::function<void(Scrape&)> report_;
};

// Returns all metrics in Prometheus's text format.
std::string RenderMetrics();

}  // namespace fieldstone::telemetry
