#pragma once

#include <string>

#include "tools/relevance/tuning.h"

// Prints the results of `tune`.
namespace fieldstone::cli {

// `output_file` is where the profile was written.
void PrintTuning(const relevance::TuningTask& task, const relevance::TuningResult& tuning,
                 const std::string& output_file);
void PrintTuningJson(const relevance::TuningTask& task, const relevance::TuningResult& tuning);

}  // namespace fieldstone::cli
