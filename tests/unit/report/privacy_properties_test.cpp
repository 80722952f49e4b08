// Properties of the sanitizer over generated jobs. RC_PARAMS="seed=N max_success=N" explores more.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <cstdlib>

#include "privacy/leaks.hpp"
#include "privacy/reveal.hpp"
#include "privacy_fixture.hpp"
#include "store/model_json.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

using Spellings = std::vector<std::string>;

[[maybe_unused]] const int kSeeded = ::setenv("RC_PARAMS", "seed=4711 max_success=100", 0);

int any_number(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

std::string any_of(const Spellings& choices) {
  return choices.at(any_number(0, static_cast<int>(choices.size()) - 1));
}

std::string any_text(std::string_view alphabet, int least, int most) {
  std::string text(any_number(least, most), ' ');
  for (char& c : text) c = alphabet[any_number(0, static_cast<int>(alphabet.size()) - 1)];
  return text;
}

// No word has "qz" in it, so whatever survives of a name is easy to find.
std::string any_name() {
  constexpr std::string_view kLetters = "abcdefghijklmnoprstuvwxy";
  return any_text(kLetters, 1, 3) + "qz" + any_text(kLetters, 1, 4);
}

std::string in_any_case(std::string text) {
  const int style = any_number(0, 2);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (style == 1 || (style == 2 && i == 0)) text[i] = static_cast<char>(std::toupper(text[i]));
  }
  return text;
}

std::string in_any_setting(const std::string& value) {
  return fmt::format(
      fmt::runtime(any_of({"{}", "to {}.", "[{}:4711]", "({})", "'{}'", "peer={},", "tcp://{}:22/",
                           "a\n{}\tb", "\x1b[31m{}\x1b[0m", "\xff{}\xc3", "/tmp/{}/lib", "“{}”",
                           "/dev/shm/seg.{}", "<{}>", "/etc/{}/a", "--opt={};x"})),
      value);
}

std::string in_groups(const std::string& digits, std::size_t width, const char* separator) {
  Spellings groups;
  for (std::size_t at = 0; at < digits.size(); at += width)
    groups.push_back(digits.substr(at, width));
  return join(groups, separator);
}

// Puts `text` in every empty string of the model, so that a new field is tested too.
struct Planter {
  std::string text;

  template <class T>
  void plant(T& value) const {
    if constexpr (has_fields<T>) {
      value.for_each_field([this](std::string_view name, auto& field) {
        // fabric-diag or the kernel makes these from numbers. XML has tests of its own.
        static const Spellings kept = split(
            "kind profile key build_id id step started cpus cores probed_in_step probe_key "
            "local_cpus online_cpus firmware xml cells",
            " ");
        if (!is_one_of(name, kept)) this->plant(field);
      });
    }
  }
  void plant(std::string& value) const {
    if (value.empty()) value = text;
  }
  template <class T>
  void plant(std::optional<T>& value) const {
    plant(value.emplace());
  }
  template <class T>
  void plant(std::vector<T>& values) const {
    plant(values.emplace_back());
  }
  template <class T>
  void plant(std::map<std::string, T>& values) const {
    plant(values[text]);
  }
  template <class T>
  void plant(SharedMap<T>& values) const {
    plant(values[text]);
  }
};

struct GeneratedJob {
  Report report;
  Spellings names;  // of everything, in every spelling

  GeneratedJob() {
    JobIdentity& job = report.evidence.step.job;
    const std::string stem = any_name() + any_of({"", "-", "-r1n"});
    const std::string domain = any_name() + any_of({".edu", ".ac.uk", ".hpc"});
    const int width = any_number(1, 4);
    const int first = any_number(0, 120);
    const auto host = [&](int number) { return fmt::format("{}{:0{}}", stem, number, width); };
    for (int i = any_number(1, 12); i > 0; --i) job.nodes.push_back(host(first + i));
    job.user = any_name() + any_of({"", "42", ".x"});
    job.name = any_name() + any_of({"", " run #2", ".sh", "_é"});
    job.account = any_name();
    job.partition = any_name();
    job.cluster = any_name();
    job.submit_host = any_name() + "." + domain;
    const std::string folder = any_name();
    job.work_dir = "/scratch/" + folder;
    const std::string program = any_name();
    report.evidence.step.program = "./" + program;
    NodeSnapshot& node = report.evidence.nodes.emplace_back();
    node.name = job.nodes[0];
    node.switches = {any_name()};
    Spellings wider = job.nodes;
    wider.push_back(host(first + 40));
    names = {job.user,
             job.name,
             job.account,
             job.partition,
             job.cluster,
             job.submit_host,
             split(job.submit_host, ".")[0],
             domain,
             folder,
             program,
             node.switches[0],
             node.name,
             node.name + "." + domain,
             node.name + "-ib0",
             wider.back(),
             fold_hosts(job.nodes),
             fold_hosts(wider),
             join(wider, ","),
             job.user + "@" + node.name,
             "x_" + job.account + "2"};
  }
};

RC_GTEST_PROP(SanitizerProperty, NoNameSurvivesInAnySpelling, ()) {
  const GeneratedJob job;
  std::string text;
  for (const std::string& name : job.names) text += in_any_setting(in_any_case(name)) + " ";
  const std::string result = to_lower(as_published(text, job.report));
  RC_LOG() << text << "\n" << result;
  RC_ASSERT(!contains(result, "qz"));
}

RC_GTEST_PROP(SanitizerProperty, NoNameSurvivesInAnyField, ()) {
  GeneratedJob job;
  Planter{any_of(job.names)}.plant(job.report);
  AliasTable aliases;
  const std::string result = ModelJson::write(sanitized(job.report, aliases)).dump();
  RC_LOG() << result;
  RC_ASSERT(!contains(result, "qz"));
}

// Nothing says that this word is private, and only the evidence's own writers are trusted with it.
RC_GTEST_PROP(SanitizerProperty, NoUnknownWordSurvivesInWhatPeopleOrLibrariesWrite, ()) {
  const std::string word = in_any_case(any_name() + any_of({"", "7", "é", "2024x"}));
  const std::string text =
      in_any_setting(any_of({"", "A=", "-x ", "rc,", "UCX_TLS=", "lib"}) + word);
  Report report = private_report();
  NodeSnapshot& node = report.evidence.nodes[0];
  const std::string name =
      any_of({"MPI_ARGS", "SLURM_EXPORT_ENV", "UCX_TLS", "PATH", "UCX_LOG_FILE", "OMPI_" + word});
  switch (any_number(0, 5)) {
    case 0:
      node.environment[name] = text;
      break;
    case 1:
      node.settings_files.push_back({SettingsKind::Ucx, "/etc/" + word, {{name, text}}});
      break;
    case 2:
      node.modules = {text};
      break;
    case 3:
      node.system.kernel = text;
      break;
    case 4:
      report.evidence.step.launch_command = text;
      break;
    default:
      report.evidence.probe.emplace().ranks.emplace_back().output = text;
  }
  report.diagnosis.findings.emplace_back().evidence = {"it said: " + text};
  AliasTable aliases;
  const std::string result = json_text(ModelJson::write(sanitized(report, aliases)));
  RC_LOG() << name << "=" << text << "\n" << result;
  RC_ASSERT(!contains(to_lower(result), "qz"));
}

RC_GTEST_PROP(SanitizerProperty, NoAliasIsARealName, ()) {
  const auto name = [] {
    return any_of({"node", "host", "user", "nodex", "account"}) + std::to_string(any_number(1, 6));
  };
  Report report;
  JobIdentity& job = report.evidence.step.job;
  job.nodes = {name(), name(), name(), name()};
  Spellings names = job.nodes;
  for (std::string* field : {&job.user, &job.account, &job.submit_host})
    names.push_back(*field = name());
  AliasTable aliases;
  const std::string result = sanitized_text(join(names, " "), {report.evidence}, aliases);
  for (const std::string& alias : split(result, " ")) RC_ASSERT(!is_one_of(alias, names));
  RC_ASSERT(revealed(result, aliases) == join(names, " "));
  RC_ASSERT(LeakFinder(aliases).first_in(result).empty());
}

RC_GTEST_PROP(SanitizerProperty, TheLastCheckFindsANameAndPassesItsAlias, ()) {
  GeneratedJob job;
  const std::string text = in_any_setting(in_any_case(any_of(job.names)));
  AliasTable aliases;
  const std::string result = sanitized_text(text, {job.report.evidence}, aliases);
  LeakFinder finder(aliases);
  RC_LOG() << text << "\n" << result;
  RC_ASSERT(!finder.first_in(text).empty());
  RC_ASSERT(finder.first_in(result).empty());
}

RC_GTEST_PROP(SanitizerProperty, NoHardwareAddressSurvivesInAnySpelling, ()) {
  // The tail of each is from "bcd", which no alias or setting has three of in a row.
  const std::string mac = "0c42a1" + any_text("bcd", 6, 6);
  const std::string guid = any_of({"0c42a103", "00155dff", "b8599f03"}) + any_text("bcd", 8, 8);
  const std::string eui = "0e42a1fffe" + mac.substr(6);
  Report report = private_report();
  report.evidence.nodes[0].interfaces[0].mac = in_groups(mac, 2, ":");
  report.evidence.nodes[0].rdma_devices[0].node_guid = in_groups(guid, 4, ":");
  const Spellings spellings{mac,
                            in_groups(mac, 2, ":"),
                            in_groups(mac, 2, "-"),
                            in_groups(mac, 4, "."),
                            "enx" + mac,
                            guid,
                            "0x" + guid,
                            "0x" + guid.substr(guid.find_first_not_of('0')),
                            in_groups(guid, 4, ":"),
                            in_groups(guid, 2, ":"),
                            "fe80:0000:0000:0000:" + in_groups(eui, 4, ":"),
                            "fe80::" + in_groups(eui, 4, ":").substr(1),
                            "fec0::" + in_groups(guid, 4, ":"),
                            "fe80000000000000" + guid,
                            "fe80000000000000" + eui,
                            in_groups("00001049fe80000000000000" + guid, 2, ":")};
  const std::string text = in_any_setting(in_any_case(any_of(spellings)));
  const std::string result = to_lower(as_published(text, report));
  RC_LOG() << text << "\n" << result;
  const std::string bare = join(split(result, ":-."), "");
  RC_ASSERT(!contains(bare, mac.substr(8)));
  RC_ASSERT(!contains(bare, guid.substr(12)));
}

RC_GTEST_PROP(SanitizerProperty, NoIpAddressSurvivesKnownOrNot, ()) {
  const std::array<int, 4> bytes{any_number(128, 223), any_number(0, 255), any_number(130, 255),
                                 any_number(1, 254)};
  const std::string ipv4 = fmt::format("{}.{}.{}.{}", bytes[0], bytes[1], bytes[2], bytes[3]);
  const std::string ipv6 = "2a07:" + any_text("bcd", 3, 4) + "::" + any_text("123abc", 1, 4);
  Report report = private_report();
  if (any_number(0, 1) == 1)
    report.evidence.nodes[0].interfaces[0].addresses = {ipv4 + "/20", ipv6 + "/64"};
  const std::string text = in_any_setting(
      any_of({ipv4, ipv4 + "/24", "::ffff:" + ipv4, "fi_sockaddr_in://" + ipv4 + ":0",
              fmt::format("0000:0000:0000:0000:0000:ffff:{:02x}{:02x}:{:02x}{:02x}", bytes[0],
                          bytes[1], bytes[2], bytes[3]),
              in_any_case(ipv6), ipv6 + "%ib0", "fi_sockaddr_in6://[" + ipv6 + "]:0"}));
  const std::string result = to_lower(as_published(text, report));
  RC_LOG() << text << "\n" << result;
  RC_ASSERT(!contains(result, std::to_string(bytes[2])));
  RC_ASSERT(!contains(result, fmt::format("{:02x}{:02x}", bytes[2], bytes[3])));
  RC_ASSERT(!contains(result, "2a07"));
}

// If two things shared an alias, one of them could not come back.
RC_GTEST_PROP(SanitizerProperty, DifferentThingsKeepDifferentAliases, ()) {
  const GeneratedJob job;
  const JobIdentity& identity = job.report.evidence.step.job;
  Spellings things = identity.nodes;
  things.insert(things.end(), {identity.user, identity.name, identity.account, identity.cluster,
                               fold_hosts(identity.nodes)});
  for (int i = 0; i < 12; ++i) {
    things.push_back(fmt::format("10.{}.0.{}", any_number(0, 2), any_number(1, 9)));
    things.push_back("0c:42:a1:00:00:" + any_text("12ab", 2, 2));
    things.push_back("/opt/" + any_name());
  }
  const std::string text = join(things, " ");
  AliasTable aliases;
  const std::string result = sanitized_text(text, {job.report.evidence}, aliases);
  RC_ASSERT(!contains(result, "qz"));
  RC_ASSERT(revealed(result, aliases) == text);
}

RC_GTEST_PROP(SanitizerProperty, VersionsAndOrdinaryWordsSurvive, ()) {
  const Spellings words{"gpu",   "mpi",   "true", "bash",   "env",     "wrap", "lab",
                        "test",  "debug", "long", "normal", "compute", "ucx",  "root",
                        "login", "ib0",   "4",    "a100",   "x"};
  Report report;
  JobIdentity& job = report.evidence.step.job;
  job.nodes = {"node1", any_of(words)};
  for (std::string* name : {&job.name, &job.user, &job.account, &job.partition, &job.cluster}) {
    *name = any_of(words);
  }
  const std::string version = fmt::format("{}.{}.{}.{}", any_number(1, 9), any_number(0, 30),
                                          any_number(0, 9), any_number(0, 9));
  std::string text = fmt::format("Open MPI {0}, v{0}, ucx-{0} in /opt/openmpi/{0}/lib:", version);
  for (int i = 0; i < 20; ++i) text += any_of({" ", ", ", " the "}) + any_of(words);
  RC_ASSERT(as_published(text, report) == text);
}

RC_GTEST_PROP(SanitizerProperty, AnyBytesGiveTheSameReportTwice, ()) {
  Report report = private_report();
  const Spellings pieces{"cn",
                         "1",
                         "[",
                         "]",
                         "-",
                         ",",
                         ":",
                         "::",
                         ".",
                         "/",
                         "@",
                         "=",
                         " ",
                         "\n",
                         "\xff",
                         std::string(1, '\0'),
                         "fe80",
                         "10.",
                         "0c",
                         "host: ",
                         ".edu",
                         "adelie",
                         "\"",
                         "&",
                         "SLURM_NODELIST=",
                         "<info name=\"HostName\" value=\"",
                         "qz"};
  std::string text;
  for (int i = any_number(1, 40); i > 0; --i) text += any_of(pieces);
  Planter{text}.plant(report);
  report.evidence.topologies.back().xml = text;
  AliasTable aliases;
  const auto published = [&] { return json_text(ModelJson::write(sanitized(report, aliases))); };
  const std::string first = published();
  RC_ASSERT(published() == first);
}

}  // namespace
}  // namespace fabric_diag
