#pragma once

#include <string>

#include "fieldstone/v1/relevance.pb.h"

// Prints score explanations and profiles as text.
namespace fieldstone::cli {

// Returns a line such as "bm25f, k1 2, b 0.75, title 5, body 1, title bonus 2". Every parameter of
// `profile` must be set.
std::string FormatProfileSummary(const v1::Profile& profile);

// Prints a row for each term, followed by one for each field that contains it. The SCORE column
// sums to the score.
void PrintExplanation(const v1::Explanation& explanation);

}  // namespace fieldstone::cli
