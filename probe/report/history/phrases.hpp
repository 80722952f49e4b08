// What the history's text and its page both say. None of it is made printable yet.
#pragma once

#include <string>
#include <vector>

#include "model/history.hpp"

namespace fabric_diag::history {

// "2031-01-31", in UTC.
std::string day_text(Time time);
// "2031-01-31 12:00 UTC"
std::string minute_text(Time time);

inline bool needs_attention(const Part& part) { return part.state() <= State::Slower; }
// Also those that were cleared lately.
std::vector<const Part*> parts_to_show(const SiteView& view);

// "2 parts to look at, from 1,204 jobs"
std::string site_headline(const SiteView& view);
// "blamed in 8 of 9 jobs, by 2 users, since 2031-01-31"
std::string evidence_phrase(const Part& part);
// The latest claim, what has happened since, and its drop.
std::vector<std::string> detail_phrases(const Part& part);
std::string fabric_phrase(const Fabric& fabric);
std::string setting_phrase(const SettingCount& setting);
// "openmpi/4.1 (40 of its 44 jobs), ..."
std::string modules_phrase(const CostlySetting& setting);
// What was promoted, set aside or left.
std::vector<std::string> intake_phrases(const SiteView& view);
// The first few, and how many there are.
std::string brief_cables(const std::vector<std::string>& cables);

}  // namespace fabric_diag::history
