#include "common/telemetry/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <chrono>
#include <utility>

#include "common/base/mutex.h"

namespace fieldstone::telemetry {
namespace {

struct MetricSources {
  prometheus::Registry registry;
  Mutex mutex;
  std::vector<const std::function<void(Scrape&)>*> reports ABSL_GUARDED_BY(mutex);
};

// Never destroyed, since threads may update metrics until the process exits.
MetricSources& GetMetricSources() {
  static auto* const sources = new MetricSources;
  return *sources;
}

template <typename Builder>
auto& RegisterFamily(Builder builder, const char* name, const char* help) {
  return builder.Name(name).Help(help).Register(GetMetricSources().registry);
}

}  // namespace

Counter::Counter(const char* name, const char* help, const Labels& labels)
    : series_(&RegisterFamily(prometheus::BuildCounter(), name, help).Add(labels)) {}

void Counter::Add() const { series_->Increment(); }

Gauge::Gauge(const char* name, const char* help, const Labels& labels)
    : series_(&RegisterFamily(prometheus::BuildGauge(), name, help).Add(labels)) {}

void Gauge::Add(double change) const { series_->Increment(change); }

Histogram::Histogram(const char* name, const char* help, const Labels& labels)
    : series_(&RegisterFamily(prometheus::BuildHistogram(), name, help)
                   .Add(labels, prometheus::Histogram::BucketBoundaries{
                                    50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 2.5e-3, 5e-3, 10e-3, 25e-3,
                                    50e-3, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30})) {}

void Histogram::Observe(Clock::duration time) const {
  series_->Observe(std::chrono::duration<double>(time).count());
}

QueueMetrics::QueueMetrics(const char* queue)
    : length("fieldstone_queue_length", "What a queue holds.", {{"queue", queue}}),
      rejections("fieldstone_queue_refusals_total", "Requests that a full queue rejected.",
                 {{"queue", queue}}) {}

Scrape::AddSeries Scrape::AddGaugeFamily(const char* name, const char* help) {
  families_.push_back({.name = name, .help = help, .type = prometheus::MetricType::Gauge});
  return [this, family = families_.size() - 1](double value, const Labels& labels) {
    prometheus::ClientMetric& series = families_[family].metric.emplace_back();
    series.gauge.value = value;
    for (const auto& [label, text] : labels) series.label.push_back({.name = label, .value = text});
  };
}

void Scrape::Counter(const char* name, const char* help, double value) {
  families_.push_back({.name = name, .help = help, .type = prometheus::MetricType::Counter});
  families_.back().metric.emplace_back().counter.value = value;
}

Reporter::Reporter(std::function<void(Scrape&)> report) : report_(std::move(report)) {
  MetricSources& sources = GetMetricSources();
  const MutexLock lock(sources.mutex);
  sources.reports.push_back(&report_);
}

Reporter::~Reporter() {
  MetricSources& sources = GetMetricSources();
  const MutexLock lock(sources.mutex);
  std::erase(sources.reports, &report_);
}

std::string RenderMetrics() {
  MetricSources& sources = GetMetricSources();
  std::vector<prometheus::MetricFamily> families = sources.registry.Collect();
  Scrape scrape(families);
  {
    const MutexLock lock(sources.mutex);
    for (const auto* const report : sources.reports) (*report)(scrape);
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace fieldstone::telemetry
