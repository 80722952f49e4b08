#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "report/printable.hpp"
#include "report/render.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

struct EndpointCells {
  std::string rank_and_host;
  std::string switches;
  std::string kind;
};

// With as many digits as it takes to read the same value back.
void append_measure(std::string& row, float value) {
  row += '\t';
  if (value <= 0) return;
  char digits[32];
  row.append(digits, fmt::format_to(digits, FMT_COMPILE("{}"), value));
}

void append_cell(std::string& row, std::string_view cell) {
  row += '\t';
  row += cell;
}

// Endpoints that no row names.
std::string unmeasured_lines(const TimingTable& table) {
  std::vector<bool> is_named(table.endpoints.size());
  for (const PairTiming& pair : table.pairs) is_named[pair.src] = is_named[pair.dst] = true;
  std::string lines;
  for (std::size_t i = 0; i < is_named.size(); ++i) {
    const Endpoint& end = table.endpoints[i];
    if (!is_named[i]) lines += fmt::format("# unmeasured: {} {}\n", end.rank, table_cell(end.host));
  }
  return lines;
}

std::string link_lines(const TimingTable& table) {
  std::map<std::string, float> by_kind;
  for (const Endpoint& end : table.endpoints) {
    if (end.link_Gbps > 0) by_kind[end.kind] = end.link_Gbps;
  }
  std::string lines;
  for (const auto& [kind, Gbps] : by_kind) {
    lines += fmt::format("# link_Mbps: {} {:.0f}\n", table_cell(kind), 1000 * Gbps);
  }
  return lines;
}

std::string unit_lines(const TimingTable& table) {
  std::map<std::string, const TopologyUnit*> by_host;
  for (const Endpoint& end : table.endpoints) {
    if (end.unit.shape != UnitShape::None) by_host[end.host] = &end.unit;
  }
  std::string lines;
  for (const auto& [host, unit] : by_host) {
    lines += fmt::format("# unit: {} {} {}", table_cell(host), name_of(unit->shape),
                         table_cell(unit->unit_name));
    for (const int coordinate : unit->position) lines += fmt::format(" {}", coordinate);
    if (!unit->extent.empty()) lines += fmt::format(" of {}", fmt::join(unit->extent, " "));
    lines += '\n';
  }
  return lines;
}

}  // namespace

std::string render_tsv(const Report& report) {
  const TimingTable no_timings;
  const TimingTable& table = report.evidence.probe ? report.evidence.probe->timings : no_timings;
  std::vector<EndpointCells> cells;
  cells.reserve(table.endpoints.size());
  for (const Endpoint& endpoint : table.endpoints) {
    cells.push_back({fmt::format("{}\t{}", endpoint.rank, table_cell(endpoint.host)),
                     table_cell(join(endpoint.switches, ".")), table_cell(endpoint.kind)});
  }

  const bool has_sharers = std::any_of(table.pairs.begin(), table.pairs.end(),
                                       [](const PairTiming& pair) { return pair.sharers > 0; });
  std::string text = fmt::format(
      "# fabric-diag " FABRIC_DIAG_VERSION
      " pair timings. MB is 10^6 bytes. Latency is half a round trip.\n"
      "# pairs_total: {}\n{}{}{}"
      "src_rank\tsrc_host\tdst_rank\tdst_host\tlatency_us\tbandwidth_MBps\tstatus\t"
      "retests\tworst_retest_MBps\tsrc_switch\tdst_switch\tsrc_kind\tdst_kind{}\n",
      table.pairs_total, table.screened ? "# screened: yes\n" : "", unmeasured_lines(table),
      link_lines(table) + unit_lines(table), has_sharers ? "\tsharers" : "");
  for (const PairTiming& pair : table.pairs) {
    const EndpointCells& src = cells.at(pair.src);
    const EndpointCells& dst = cells.at(pair.dst);
    text += src.rank_and_host;
    append_cell(text, dst.rank_and_host);
    append_measure(text, pair.latency_us);
    append_measure(text, pair.bandwidth_MBps);
    append_cell(text, name_of(pair.status));
    append_cell(text, fmt::format_int(pair.retests).c_str());
    append_measure(text, pair.worst_retest_MBps);
    append_cell(text, src.switches);
    append_cell(text, dst.switches);
    append_cell(text, src.kind);
    append_cell(text, dst.kind);
    if (has_sharers) append_cell(text, fmt::format_int(pair.sharers).c_str());
    text += '\n';
  }
  return text;
}

}  // namespace fabric_diag
