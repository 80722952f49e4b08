// How much a part's sightings say against it. docs/history.md explains the points.
#pragma once

#include <vector>

#include "model/history.hpp"

namespace fabric_diag::history {

inline constexpr double kEnoughPoints = 6;

// `sightings` are in order of time.
Case weigh(std::vector<Sighting> sightings);

// Of what a job's steps and findings say, only the gravest counts.
std::vector<Sighting> one_for_each_job(std::vector<Sighting> sightings);

Claim claim_in(const Sighting& sighting);

// The order of the ranking.
bool is_worse(const Part& a, const Part& b);

}  // namespace fabric_diag::history
