#include "report/privacy/sanitizer.hpp"

#include <array>
#include <utility>

#include "report/privacy/learning.hpp"
#include "report/privacy/matchers.hpp"
#include "report/privacy/patterns.hpp"
#include "report/privacy/text_filter.hpp"
#include "report/privacy/variables.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace privacy {
namespace {

// What a string of the model is. A field that is not listed below is free text.
enum class Role { Text, Key, Host, Switch, Path, Xml };

Role role_of(std::string_view field) {
  static const std::unordered_map<std::string_view, Role> roles{{"kind", Role::Key},
                                                                {"profile", Role::Key},
                                                                {"key", Role::Key},
                                                                {"build_id", Role::Key},
                                                                {"id", Role::Key},
                                                                {"step", Role::Key},
                                                                {"started", Role::Key},
                                                                {"probed_in_step", Role::Key},
                                                                {"cpus", Role::Key},
                                                                {"local_cpus", Role::Key},
                                                                {"online_cpus", Role::Key},
                                                                {"cores", Role::Key},
                                                                {"firmware", Role::Key},
                                                                {"host", Role::Host},
                                                                {"nodes", Role::Host},
                                                                {"hostname", Role::Host},
                                                                {"submit_host", Role::Host},
                                                                {"failed_nodes", Role::Host},
                                                                {"avoid", Role::Host},
                                                                {"exclude", Role::Host},
                                                                {"switches", Role::Switch},
                                                                {"switch_name", Role::Switch},
                                                                {"path", Role::Path},
                                                                {"library_path", Role::Path},
                                                                {"home", Role::Path},
                                                                {"work_dir", Role::Path},
                                                                {"dir", Role::Path},
                                                                {"compiler", Role::Path},
                                                                {"own_launcher", Role::Path},
                                                                {"probe_key", Role::Key},
                                                                {"xml", Role::Xml}};
  const auto found = roles.find(field);
  return found == roles.end() ? Role::Text : found->second;
}

// Rewrites every string of a model struct in place.
class Rewriter {
 public:
  Rewriter(AliasBook& book, const SitePatterns& patterns) : book_(book), patterns_(patterns) {}

  template <class T>
  void rewrite(T& value, Role /*role*/) {
    if constexpr (has_fields<T>) {
      rewrite_fields(value);
    } else {
      static_assert(std::is_arithmetic_v<T> || std::is_enum_v<T>, "this type may hold text");
    }
  }
  template <class T>
  void rewrite(std::optional<T>& value, Role role) {
    if (value) rewrite(*value, role);
  }
  template <class T>
  void rewrite(std::vector<T>& values, Role role) {
    for (T& value : values) rewrite(value, role);
  }
  template <class T>
  void rewrite(std::map<std::string, T>& values, Role role) {
    std::map<std::string, T> changed;
    for (auto& [key, value] : values) {
      if constexpr (std::is_same_v<T, std::string>) {
        value = variable_value(key, value);
      } else {
        rewrite(value, role);
      }
      // Two spellings of one name have one alias, and neither entry may be lost.
      std::string new_key = remembered(key, Role::Text);
      while (changed.count(new_key) != 0) new_key += '_';
      changed.emplace(std::move(new_key), std::move(value));
    }
    values = std::move(changed);
  }
  template <class T>
  void rewrite(SharedMap<T>& values, Role role) {
    std::map<std::string, T> own = values.as_map();
    rewrite(own, role);
    const SharedMap<T> real = std::exchange(values, own);
    values.share_with(real);
  }
  void rewrite(std::vector<NodeSnapshot>& nodes, Role role) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      rewrite(nodes[i], role);
      if (i > 0) share_equal_entries(nodes[i], nodes[i - 1]);
    }
  }
  void rewrite(std::string& text, Role role) {
    if (!text.empty() && role != Role::Key) text = remembered(text, role);
  }

  // There may be millions, and they hold no text.
  void rewrite(std::vector<PairTiming>& /*pairs*/, Role /*role*/) {
    static_assert(std::is_trivially_copyable_v<PairTiming>);
  }
  void rewrite(PrivacyConfig& config, Role /*role*/) { config = {}; }
  void rewrite(PrologConfig& config, Role /*role*/) { config = {}; }
  void rewrite(PolicyConfig& config, Role /*role*/) { config = {}; }

  // The names of an application's functions tell what it is.
  void rewrite(RankStack& stack, Role /*role*/) {
    stack.call_path.clear();
    rewrite_fields(stack);
  }

  void rewrite(NodeWatch& watch, Role /*role*/) {
    watch.program.clear();
    rewrite_fields(watch);
  }

  void rewrite(NodeSnapshot& node, Role /*role*/) {
    const std::string name = book_.host(std::exchange(node.name, ""));
    rewrite_fields(node);
    node.name = name;
  }

  void rewrite(JobIdentity& job, Role /*role*/) {
    const std::array<std::pair<std::string*, const char*>, 5> names{{
        {&job.name, "SLURM_JOB_NAME"},
        {&job.user, "SLURM_JOB_USER"},
        {&job.account, "SLURM_JOB_ACCOUNT"},
        {&job.partition, "SLURM_JOB_PARTITION"},
        {&job.cluster, "SLURM_CLUSTER_NAME"},
    }};
    std::vector<std::string> aliases;
    aliases.reserve(names.size());
    for (const auto& [field, variable] : names) {
      aliases.push_back(variable_value(variable, std::exchange(*field, "")));
    }
    rewrite_fields(job);
    for (std::size_t i = 0; i < names.size(); ++i) *names[i].first = aliases[i];
  }

  void rewrite(StepInfo& step, Role /*role*/) {
    const std::string program = std::exchange(step.program, "");
    rewrite_fields(step);
    const std::size_t name = program.rfind('/') + 1;
    const Alias* known = book_.find(AliasKind::Program, program.substr(name));
    step.program = remembered(program.substr(0, name), Role::Path) +
                   (known != nullptr ? known->alias : program.substr(name));
  }

  // In a finding about a node called gpu, that word is the node.
  void rewrite(Finding& finding, Role /*role*/) {
    const Finding real = finding;
    rewrite_fields(finding);
    std::unordered_map<std::string_view, std::string> subjects;
    const auto add_subject = [&](const std::string& name, const Alias* entry) {
      if (entry != nullptr && entry->reach == AliasReach::Context && has_any(name, is_letter)) {
        subjects.emplace(name, entry->alias);
      }
    };
    for (const std::string& node : real.nodes) add_subject(node, book_.find_host(node));
    add_subject(real.switch_name, book_.find(AliasKind::Switch, real.switch_name));
    if (subjects.empty()) return;
    finding.summary = with_subjects(finding.summary, subjects);
    finding.advice = with_subjects(finding.advice, subjects);
    for (std::string& line : finding.evidence) line = with_subjects(line, subjects);
  }

  void rewrite(RankGroup& group, Role /*role*/) {
    Finding as_finding;
    as_finding.nodes = group.nodes;
    as_finding.summary = group.text;
    rewrite(as_finding, Role::Text);
    rewrite_fields(group);
    group.text = as_finding.summary;
  }

  // Learns what rewriting would, and changes nothing. It copies one part at a time, since a large
  // job's report is too large to have twice.
  template <class T>
  void rehearse(const T& value, Role role) {
    if constexpr (std::is_same_v<T, Report> || std::is_same_v<T, Evidence> ||
                  std::is_same_v<T, ProbeRun>) {
      value.for_each_field([this](std::string_view name, const auto& field) {
        this->rehearse(field, role_of(name));
      });
    } else {
      T copy = value;
      rewrite(copy, role);
    }
  }
  template <class T>
  void rehearse(const std::optional<T>& value, Role role) {
    if (value) rehearse(*value, role);
  }
  template <class T>
  void rehearse(const std::vector<T>& values, Role role) {
    for (const T& value : values) rehearse(value, role);
  }

 private:
  template <class T>
  void rewrite_fields(T& value) {
    value.for_each_field([this](std::string_view name, auto& field) {
      if constexpr (!std::is_arithmetic_v<std::decay_t<decltype(field)>>) {
        this->rewrite(field, role_of(name));
      }
    });
  }

  static std::string with_subjects(
      std::string_view text, const std::unordered_map<std::string_view, std::string>& subjects) {
    return replace_matches(text, [&](std::size_t at) {
      const std::size_t end = run_end(text, at, [](char c) { return is_host_char(c) && c != '.'; });
      const std::string_view word = text.substr(at, end - at);
      const auto found = subjects.find(word);
      return Match{word.size(), found == subjects.end() ? std::string(word) : found->second};
    });
  }

  std::string aliased(const std::string& text, Role role) {
    if (role == Role::Host) {
      if (starts_with(text, "localhost") && book_.find_host(text) == nullptr) return text;
      return contains(text, "[") ? alias_host_list(text, book_) : book_.host(text);
    }
    if (role == Role::Switch) return book_.name(AliasKind::Switch, text);
    if (role == Role::Xml) return filter_hwloc_xml(text, patterns_, book_);
    patterns_.learn_matches(text, book_);
    return role == Role::Path ? alias_path(text, book_) : filter_text(text, book_);
  }

  // Nodes mostly say the same, so each distinct text is scanned once.
  const std::string& remembered(const std::string& text, Role role) {
    const auto [place, is_new] = by_role_[role].try_emplace(text);
    if (is_new) place->second = aliased(text, role);
    return place->second;
  }

  std::string variable_value(const std::string& name, const std::string& value) {
    const int kind = variable_class(name);
    if (kind < 0) return remembered(value, Role::Text);
    const auto [place, is_new] = by_variable_class_[kind].try_emplace(value);
    if (is_new) {
      patterns_.learn_matches(value, book_);
      const auto alias = alias_variable(name, value, book_);
      place->second = alias ? *alias : filter_text(value, book_);
    }
    return place->second;
  }

  using Results = std::unordered_map<std::string, std::string>;
  AliasBook& book_;
  const SitePatterns& patterns_;
  std::map<Role, Results> by_role_;
  std::map<int, Results> by_variable_class_;
};

// A name that the text itself introduces may have occurred earlier, so then it is all done again.
template <class Attempt>
auto until_nothing_new(const AliasBook& book, Attempt attempt) {
  while (true) {
    const std::size_t known = book.spelling_count();
    auto result = attempt();
    if (book.spelling_count() == known) return result;
  }
}

}  // namespace
}  // namespace privacy

Report sanitized(Report report, AliasTable& aliases) {
  privacy::SitePatterns patterns;
  patterns.add(report.evidence.step.config.privacy);
  privacy::AliasBook book(aliases);
  privacy::learn_evidence(report.evidence, book);
  privacy::Rewriter rewriter = privacy::until_nothing_new(book, [&] {
    privacy::Rewriter fresh(book, patterns);
    fresh.rehearse(report, privacy::Role::Text);
    return fresh;
  });
  rewriter.rewrite(report, privacy::Role::Text);
  report.evidence.aliased = true;
  return report;
}

std::string sanitized_text(std::string_view text, const std::vector<Evidence>& steps,
                           AliasTable& aliases) {
  privacy::SitePatterns patterns;
  privacy::AliasBook book(aliases);
  for (const Evidence& evidence : steps) {
    patterns.add(evidence.step.config.privacy);
    privacy::learn_evidence(evidence, book);
  }
  patterns.learn_matches(text, book);
  return privacy::until_nothing_new(book, [&] { return privacy::filter_text(text, book); });
}

void check_patterns(const PrivacyConfig& config) { privacy::SitePatterns().add(config); }

}  // namespace fabric_diag
