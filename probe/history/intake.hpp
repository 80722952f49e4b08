// Moves the spool's records into the database. A file is removed only after its record is
// committed, and a record that is in already changes nothing, so a kill or a second run does no
// harm.
#pragma once

#include "history/database.hpp"

namespace fabric_diag::history {

// In the spool. Each name in it is CAUSE.UID.RANDOM.
inline constexpr const char* kSetAsideFolder = ".set-aside";

// "" if the folder keeps users from each other's records. Throws if it cannot be looked at.
std::string objection_to_spool(const Path& spool);

// Throws if the spool or the database cannot be used. What was committed by then stays.
Intake take_in(const Path& spool, Database& database, Time now);

}  // namespace fabric_diag::history
