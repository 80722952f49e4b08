#include "tests/fuzz/targets.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "collect/elf.hpp"
#include "collect/gpu_support.hpp"
#include "collect/profile.hpp"
#include "collect/secrets.hpp"
#include "collect/settings_files.hpp"
#include "diagnose/diagnose.hpp"
#include "diagnose/subnet/map_review.hpp"
#include "diagnose/subnet/wiring.hpp"
#include "history/reading.hpp"
#include "privacy/reveal.hpp"
#include "prolog/baseline.hpp"
#include "prolog/site_history.hpp"
#include "prolog/suspects.hpp"
#include "report/history/render.hpp"
#include "report/privacy_fixture.hpp"
#include "report/render.hpp"
#include "stack/facts.hpp"
#include "stack/library_words.hpp"
#include "stack/messages.hpp"
#include "step/mpirun_line.hpp"
#include "step/wire.hpp"
#include "store/codec.hpp"
#include "store/config_file.hpp"
#include "store/signatures_file.hpp"
#include "store/spool.hpp"
#include "store/subnet/dumps.hpp"
#include "store/tables/table_file.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/stress_layout.hpp"

namespace fabric_diag {
namespace fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it does not hold that ") + property);
}

// Only the exception that the parser documents is a refusal.
template <class Refusal, class Parse>
auto unless_refused(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content) : file_(::memfd_create("input", MFD_CLOEXEC)) {
    require(write_all(file_.get(), content), "the input can be written");
  }
  Path path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  Descriptor file_;
};

// A million names are allowed, and would take all of the fuzzer's time.
bool has_long_range(std::string_view text) {
  const auto is_long = [](const std::string& list) {
    return unless_refused<std::invalid_argument>([&] { return count_hosts(list); }) > 2000U;
  };
  const std::vector<std::string> lists = split(text, "\r\n#:'\"");
  return std::any_of(lists.begin(), lists.end(), is_long);
}

const Signatures& installed_signatures() {
  static const Signatures signatures = load_signatures({});
  return signatures;
}

void judge_and_show(Evidence evidence) {
  const Diagnosis diagnosis = diagnose(evidence, installed_signatures());
  const Report report{std::move(evidence), diagnosis};
  render_text(report);
  render_json(report);
  render_html(report);
  render_tsv(report);
}

bool option(const std::string& input) {
  const auto request = unless_refused<std::invalid_argument>([&] { return parse_request(input); });
  if (!request) return false;
  require(request->budget_seconds >= 1 && request->ranks_per_node >= 1, "numbers are in range");
  return true;
}

bool tool_output(const std::string& input) {
  SoftwareProfile profile;
  profile.mpi_description = input;
  profile.mpi_version = short_version(input);
  for (const char* name : {"ompi_info", "ucx_info", "fi_info", "ibv_devinfo", "mpichversion"}) {
    profile.tools.push_back({name, name, ToolStatus::Ok, input});
  }
  gpu_support_of(MpiFamily::OpenMpi, profile, {});
  gpu_support_of(MpiFamily::Mpich, profile, {});
  read_facts(profile, MpiFamily::Mpich);
  const StackFacts facts = read_facts(profile, MpiFamily::OpenMpi);
  return !facts.components.empty() || !facts.ucx_transports.empty() || !facts.providers.empty() ||
         !facts.mpich_device.empty();
}

bool settings(const std::string& input) {
  Evidence evidence = private_report().evidence;
  NodeSnapshot& node = evidence.nodes.front();
  node.mpi.family = MpiFamily::OpenMpi;
  const Variables mca = parse_mca_file(input);
  node.settings_files = {{SettingsKind::OpenMpi, "mca", mca},
                         {SettingsKind::Ucx, "ucx", parse_ucx_file(input)}};
  node.environment = mca;
  diagnose(evidence, {});
  return !mca.empty();
}

bool library_messages(const std::string& input) {
  RankRecord rank;
  rank.output = input;
  telling_line(input);
  const bool has_words = !read_library_words({rank}, true).empty();
  return find_known_message({input}, installed_signatures()) || has_words;
}

bool table(const std::string& input) {
  const MemoryFile file(input);
  const auto timings =
      unless_refused<std::runtime_error>([&] { return load_timing_table(file.path()); });
  if (!timings) return false;
  Evidence evidence;
  evidence.step.kind = StepKind::Table;
  evidence.probe.emplace().outcome = ProbeOutcome::Measured;
  evidence.probe->timings = *timings;
  judge_and_show(std::move(evidence));
  return true;
}

bool suspects(const std::string& input) {
  if (has_long_range(input)) return false;
  const auto names_in = [](const std::string& text) {
    std::set<std::string> names;
    for (const Suspects& entry : parse_suspects(text, "list").entries) {
      names.insert(entry.nodes.begin(), entry.nodes.end());
    }
    return names;
  };
  std::set<std::string> names = names_in(input);
  const bool has_names = !names.empty();
  names.insert("cn2");
  const std::string added = with_suspects(input, {{"cn2"}, input.substr(0, 40), {}});
  require(names_in(added) == names, "adding a node changes no other");
  names.erase("cn2");
  require(names_in(without_suspects(added, {"cn2"})) == names, "nor does clearing one");
  without_expired_suspects(input, 2'000'000'000);
  unless_refused<std::invalid_argument>([&] { return parse_expiry(input, 0); });
  return has_names;
}

bool host_list(const std::string& input) {
  parse_cpu_list(input);
  const auto count = unless_refused<std::invalid_argument>([&] { return count_hosts(input); });
  if (!count || *count > 2000) return false;
  const std::vector<std::string> hosts = expand_hosts(input);
  require(hosts.size() == *count, "the count is that of the names");
  const std::vector<std::string> again = expand_hosts(fold_hosts(hosts));
  require(std::set(hosts.begin(), hosts.end()) == std::set(again.begin(), again.end()),
          "folding keeps the names");
  return true;
}

bool subnet_dump(const std::string& input) {
  const MemoryFile file(input);
  const auto map = unless_refused<std::runtime_error>([&] {
    MapBuilder builder;
    read_subnet_dump(file.path(), "dump", builder);
    return builder.finish();
  });
  if (!map) return false;
  review_map(*map, *map);
  TimingTable table{{{0, "cn1", {}, ""}, {1, "cn3", {}, ""}}};
  wire_table(table, *map);
  return table.wiring.misfit.empty();
}

bool host_file(const std::string& input) {
  const MemoryFile file(input);
  const auto read = [&] { return read_host_file(file.path(), {"cn1", "cn2", "cn3"}); };
  return !has_long_range(input) && unless_refused<std::runtime_error>(read);
}

bool yaml(const std::string& input) {
  if (has_long_range(input)) return false;
  const auto is_read_by = [&](auto parse) {
    return unless_refused<std::runtime_error>([&] { return parse(input, "file"); }).has_value();
  };
  return is_read_by(parse_config) || is_read_by(parse_signatures) || is_read_by(parse_baseline);
}

bool evidence(const std::string& input) {
  const auto probe =
      unless_refused<std::runtime_error>([&] { return decode<ProbeRun>(input, ""); });
  if (!probe) return false;
  Evidence all = private_report().evidence;
  all.probe = probe;
  if (!probe->nodes.empty()) all.nodes = probe->nodes;
  judge_and_show(std::move(all));
  return true;
}

bool elf(const std::string& input) {
  const MemoryFile file(input);
  exported_number(file.path(), "number");
  return read_elf(file.path()).has_value();
}

// What is accepted must also go into the history, twice, and come out again.
bool site_record(const std::string& input) {
  if (has_long_range(input)) return false;
  const auto record = unless_refused<std::runtime_error>([&] { return parse_record(input); });
  if (!record) return false;
  constexpr history::Time kNow = 1'900'000'000;
  history::Database database(history::Sqlite::kInMemory);
  for (const bool is_new : {true, false}) {
    history::Ledger ledger(database);
    require(enter_record(ledger, *record, 0, kNow) == is_new, "a record counts once");
    ledger.close();
  }
  const history::SiteView view = survey(database, {{}, true, {}, {}}, kNow);
  for (const history::Part& part : view.parts) {
    require(part.jobs_blamed() <= part.jobs_seen, "only a job that used a part blames it");
    if (part.kind != history::PartKind::Node) continue;
    const SuspectList list = parse_suspects(with_suspects("", suspect_entry(part, kNow)), "list");
    require(list.problems.empty() && list.nodes(kNow) == Nodes{part.name}, "it lists one node");
  }
  return !(site_text(view) + site_json(view) + site_page(view) + site_metrics(view)).empty();
}

bool wire(const std::string& input) {
  const auto messages_in = [](std::string text) {
    WireReader reader;
    std::string stray;
    std::vector<Message> messages;
    while (const auto line = take_line(text)) {
      if (auto message = reader.take(*line, stray)) messages.push_back(std::move(*message));
    }
    return messages;
  };
  const std::vector<Message> sent = messages_in(to_wire({3, Topic::RankPrinted, input}));
  require(sent.size() == 1 && sent[0].body.size() == input.size(), "any text is one message");
  return !messages_in(input).empty();
}

bool mpirun_line(const std::string& input) {
  return !read_mpirun_line(split(input, " \n"), {{"PATH", "/usr/bin"}}).settings.empty();
}

bool private_text(const std::string& input) {
  static const std::vector<Evidence> steps{private_report().evidence};
  AliasTable aliases;
  const std::string text = sanitized_text(without_secrets(std::string(input), {}), steps, aliases);
  revealed(input, aliases);
  return revealed(text, aliases) != text;
}

}  // namespace
}  // namespace fuzz

const std::map<std::string, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string, FuzzTarget> targets{
      {"elf", fuzz::elf},
      {"evidence", fuzz::evidence},
      {"host-file", fuzz::host_file},
      {"host-list", fuzz::host_list},
      {"library-messages", fuzz::library_messages},
      {"mpirun-line", fuzz::mpirun_line},
      {"option", fuzz::option},
      {"private-text", fuzz::private_text},
      {"settings", fuzz::settings},
      {"site-record", fuzz::site_record},
      {"subnet-dump", fuzz::subnet_dump},
      {"suspects", fuzz::suspects},
      {"table", fuzz::table},
      {"tool-output", fuzz::tool_output},
      {"wire", fuzz::wire},
      {"yaml", fuzz::yaml}};
  return targets;
}

}  // namespace fabric_diag

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const fabric_diag::FuzzTarget target = [] {
    const char* const name = std::getenv("FUZZ_TARGET");
    return fabric_diag::fuzz_targets().at(name == nullptr ? "" : name);
  }();
  target({data, size});
  return 0;
}
