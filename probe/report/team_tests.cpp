#include "report/team_tests.hpp"

#include <fmt/core.h>

#include "report/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::string time_or_status(const CollectiveTiming& timing) {
  return timing.status == TeamStatus::Timed ? readable_number(timing.call_us) + " us"
                                            : std::string(name_of(timing.status));
}

std::string load_phrase(const LoadTest& load) {
  const auto tail = [](float us, const char* when) {
    return us > 0 ? fmt::format("{} us {}", readable_number(us), when) : "";
  };
  const std::string tails =
      join_filled({tail(load.quiet_us, "in quiet"), tail(load.all_to_all_us, "beside all-to-all"),
                   tail(load.incast_us, "beside incast")},
                  ", ");
  return join_filled({fmt::format("bisection {} MB/s, {:.0f}% of idle pairs",
                                  readable_number(load.bisection_MBps), 100 * load.share_of_idle),
                      framed("99th percentile of latency ", tails),
                      load.lacked_cpus ? "the ranks were short of CPUs" : ""},
                     "; ");
}

}  // namespace

std::vector<FigureLine> team_figures(const Evidence& evidence, bool in_full) {
  std::vector<FigureLine> lines;
  if (const CollectiveTests* tests = collectives_of(evidence)) {
    Lines parts;
    for (const CollectiveTiming& timing : tests->timings) {
      parts.push_back(collective_text(timing.call, timing.bytes) + " " + time_or_status(timing));
      if (in_full && timing.status == TeamStatus::Timed)
        parts.back() += fmt::format("; the pairs predict {} us", readable_number(timing.plain_us));
    }
    lines.push_back({fmt::format("on {} ranks", tests->ranks), join(parts, in_full ? "\n" : ", ")});
  }
  if (evidence.probe && evidence.probe->load && evidence.probe->load->bisection_MBps > 0)
    lines.push_back({"under load", load_phrase(*evidence.probe->load)});
  return lines;
}

}  // namespace fabric_diag
