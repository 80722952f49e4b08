// The site's spool: a folder of mode 1733, in which each record is a file that only its owner and
// root can read.
#pragma once

#include "model/site_record.hpp"
#include "support/files.hpp"
#include "support/patience.hpp"

namespace fabric_diag {

// Enough for 20,000 nodes with eight adapters each.
inline constexpr std::size_t kLargestRecordBytes = 4 << 20;
inline constexpr std::size_t kMostRecordedParts = 200'000;
inline constexpr std::size_t kMostRecordedModules = 64;
inline constexpr std::size_t kMostRecordedFindings = 128;
inline constexpr std::size_t kMostRecordedSettings = 4;  // of one finding
inline constexpr std::size_t kLongestRecordedText = 400;

// Names sort by time, and nobody can guess one.
std::string record_file_name(const SiteRecord& record);

// In place of what this process last left for that step; nothing without a spool. It throws nothing
// and says nothing, and the first record that the spool does not take in time is the last that is
// waited for.
void leave_record(const std::string& spool, const std::function<SiteRecord()>& make_record,
                  double seconds = Patience::kUsualCallSeconds);

// Throws NewerFormat, or std::runtime_error for all that is no well-formed record.
SiteRecord parse_record(std::string_view text);

}  // namespace fabric_diag
