#pragma once

#include <functional>
#include <span>
#include <vector>

#include "common/scoring/profile.h"
#include "common/scoring/statistics.h"

// Coordinate ascent over ranking parameters, for any objective function.
namespace fieldstone::relevance {

// Returns the score of each profile. Higher is better, and a gain of at most 0.0001 is ignored.
using Objective = std::function<std::vector<double>(std::span<const Profile>)>;

// Whether `scorer` has a b for each field. The others normalize the length of the whole document,
// with the profile's b.
inline bool HasPerFieldB(Scorer scorer) {
  return scorer == Scorer::kBm25f || scorer == Scorer::kFieldSum;
}

// Follows Robertson and Zaragoza 2009, section 5.2.1:
//  1. k1 and one b, with every weight 1;
//  2. the weights together, with k1 scaled as the weighted length of documents is;
//  3. k1, each field's b and the title rules, in turn;
// and repeats the last two until nothing improves. Parameters have at most three significant
// digits.
//
// `start` gives the scorer, the scale and the first title rules. It keeps its values for the fields
// that it does not search or that `totals` shows to be empty, so the same documents match.
Profile RunCoordinateAscent(const Profile& start, const Totals& totals, const Objective& objective);

// Returns profiles at the extremes of the space that RunCoordinateAscent() explores. Their top hits
// and those of `start` cover nearly all the top hits of the profiles in between.
std::vector<Profile> MakeProbeProfiles(const Profile& start, const Totals& totals);

}  // namespace fieldstone::relevance
