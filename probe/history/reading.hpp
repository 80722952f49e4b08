// What one record says of each part that it names.
#pragma once

#include "history/ledger.hpp"

namespace fabric_diag::history {

// `record` is well formed, and `owner` is its file's. False if it was in already.
bool enter_record(Ledger& ledger, const SiteRecord& record, UserId owner, Time now);

}  // namespace fabric_diag::history
