#include "privacy/sanitizer.hpp"

#include <array>
#include <utility>

#include "collect/secrets.hpp"
#include "privacy/learning.hpp"
#include "privacy/matchers.hpp"
#include "privacy/patterns.hpp"
#include "privacy/roles.hpp"
#include "privacy/subjects.hpp"
#include "privacy/text_filter.hpp"
#include "privacy/variables.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace privacy {
namespace {

// Rewrites every string of a model struct in place.
class Rewriter {
 public:
  Rewriter(AliasBook& book, const SitePatterns& patterns) : book_(book), patterns_(patterns) {}

  template <class T>
  void rewrite(T& value, Role role) {
    if constexpr (has_fields<T>) {
      rewrite_fields(value, role);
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
      std::string new_key = remembered(key, std::is_same_v<T, std::string> ? Role::Name : role);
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
    // One that is mostly zeros is known for a GUID only by the word before it.
    constexpr std::string_view kLabel = "GUID ";
    if (role == Role::Guid) {
      text = remembered(std::string(kLabel) + text, Role::Own).substr(kLabel.size());
      return;
    }
    if (!text.empty() && role != Role::Key) text = remembered(text, role);
  }

  // There may be millions, and they hold no text.
  void rewrite(std::vector<PairTiming>& /*pairs*/, Role /*role*/) {
    static_assert(std::is_trivially_copyable_v<PairTiming>);
  }
  void rewrite(PrivacyConfig& config, Role /*role*/) { config = {}; }
  void rewrite(PrologConfig& config, Role /*role*/) { config = {}; }
  void rewrite(PolicyConfig& config, Role /*role*/) { config = {}; }
  void rewrite(FabricConfig& config, Role /*role*/) { config = {}; }
  void rewrite(HistoryConfig& config, Role /*role*/) { config = {}; }

  // The names of an application's functions tell what it is.
  void rewrite(RankStack& stack, Role role) {
    stack.call_path.clear();
    rewrite_fields(stack, role);
  }

  // What else runs on a node is nobody's business.
  void rewrite(Intruder& intruder, Role /*role*/) { intruder.name.clear(); }

  void rewrite(DeviceChange& change, Role /*role*/) { rewrite_fields(change, Role::Own); }

  // One that fails may repeat a setting, or print anything.
  void rewrite(ToolRun& tool, Role role) {
    std::string output = std::exchange(tool.output, "");
    rewrite_fields(tool, role);
    rewrite(output, tool.status == ToolStatus::Failed ? Role::Foreign : Role::Tool);
    tool.output = std::move(output);
  }

  // No public file has the routes.
  void rewrite(WiredSwitch& wired, Role role) {
    wired.exits.clear();
    rewrite_fields(wired, role);
  }

  void rewrite(NodeWatch& watch, Role role) {
    watch.program.clear();
    rewrite_fields(watch, role);
  }

  void rewrite(NodeSnapshot& node, Role role) {
    const std::string name = book_.host(std::exchange(node.name, ""));
    rewrite_fields(node, role);
    node.name = name;
  }

  void rewrite(JobIdentity& job, Role role) {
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
    rewrite_fields(job, role);
    for (std::size_t i = 0; i < names.size(); ++i) *names[i].first = aliases[i];
  }

  void rewrite(StepInfo& step, Role role) {
    const std::string program = std::exchange(step.program, "");
    rewrite_fields(step, role);
    const std::size_t name = program.rfind('/') + 1;
    const Alias* known = book_.find(AliasKind::Program, program.substr(name));
    step.program = remembered(program.substr(0, name), Role::Path) +
                   (known != nullptr ? known->alias : program.substr(name));
  }

  void rewrite(Finding& finding, Role role) {
    const Finding real = finding;
    rewrite_fields(finding, role);
    finding.summary = with_subjects(finding.summary, real, book_);
    finding.advice = with_subjects(finding.advice, real, book_);
    for (std::string& line : finding.evidence) line = with_subjects(line, real, book_);
  }

  void rewrite(RankGroup& group, Role role) {
    Finding as_finding;
    as_finding.nodes = group.nodes;
    as_finding.summary = group.text;
    rewrite(as_finding, role);
    rewrite_fields(group, role);
    group.text = as_finding.summary;
  }

  // Learns what rewriting would, and changes nothing. It copies one part at a time, since a large
  // job's report is too large to have twice.
  template <class T>
  void rehearse(const T& value, Role role) {
    if constexpr (std::is_same_v<T, Report> || std::is_same_v<T, Evidence> ||
                  std::is_same_v<T, ProbeRun>) {
      value.for_each_field([this, role](std::string_view name, const auto& field) {
        this->rehearse(field, role_of(name, role));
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
  void rewrite_fields(T& value, Role role) {
    value.for_each_field([this, role](std::string_view name, auto& field) {
      if constexpr (!std::is_arithmetic_v<std::decay_t<decltype(field)>>) {
        this->rewrite(field, role_of(name, role));
      }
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
    switch (role) {
      case Role::Path:
        return alias_path(text, book_);
      case Role::Own:
        return filter_text(text, book_);
      case Role::Tool:
        return tool_text(text);
      case Role::Module:
        return filter_text(text, book_, Words::Software);
      case Role::Name:
        return filter_text(text, book_, Words::SmallNumbers);
      case Role::Problem: {
        const std::size_t quote = std::min(text.find(": "), text.size());
        const std::string own = filter_text(text.substr(0, quote), book_);
        return own + foreign_text(text.substr(quote));
      }
      default:
        return foreign_text(text);
    }
  }

  std::string tool_text(std::string_view text) {
    std::string out;
    std::size_t copied = 0;
    for (const std::string_view line : split_lines(text)) {
      const std::string label = to_lower(line.substr(0, line.find(':')));
      const auto has = [&](const char* part) { return contains(label, part); };
      if (!has("configure") && !has("package") && !has("ident string") && !has("cflags") &&
          !has("ldflags") && !has("cxxflags"))
        continue;
      const auto start = static_cast<std::size_t>(line.data() - text.data());
      out += filter_text(text.substr(copied, start - copied), book_);
      out += foreign_text(std::string(line));
      copied = start + line.size();
    }
    return out + filter_text(text.substr(copied), book_);
  }

  std::string foreign_text(const std::string& text) {
    return filtered(text, without_secrets(text, {}), Words::Known);
  }

  // An earlier release may have stored what is withheld today, and then a finding may quote it.
  std::string filtered(const std::string& stored, const std::string& clean, Words allowed) {
    std::string result = filter_text(clean, book_, allowed);
    if (clean != stored) filter_text(stored, book_, allowed);
    return result;
  }

  // Nodes mostly say the same, so each distinct text is scanned once.
  const std::string& remembered(const std::string& text, Role role) {
    const auto [place, is_new] = by_role_[role].try_emplace(text);
    if (is_new) place->second = aliased(text, role);
    return place->second;
  }

  std::string variable_value(const std::string& name, const std::string& value) {
    const auto [place, is_new] = by_variable_[name].try_emplace(value);
    if (is_new) {
      const std::string clean = with_secrets_withheld({{name, value}}, {}).at(name);
      patterns_.learn_matches(clean, book_);
      const auto alias =
          clean == kWithheldValue ? std::nullopt : alias_variable(name, clean, book_);
      place->second = alias ? *alias : filtered(value, clean, words_allowed_in(name, clean));
      if (!alias && is_unexplained(name, clean)) {
        place->second = book_.value(AliasKind::Hidden, clean, AliasReach::Form);
      }
    }
    return place->second;
  }

  using Results = std::unordered_map<std::string, std::string>;
  AliasBook& book_;
  const SitePatterns& patterns_;
  std::map<Role, Results> by_role_;
  std::unordered_map<std::string, Results> by_variable_;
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
    fresh.rehearse(report, privacy::Role::Foreign);
    return fresh;
  });
  rewriter.rewrite(report, privacy::Role::Foreign);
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

Variables sanitized_settings(Variables settings, const Evidence& evidence, AliasTable& aliases) {
  privacy::SitePatterns patterns;
  patterns.add(evidence.step.config.privacy);
  privacy::AliasBook book(aliases);
  privacy::learn_evidence(evidence, book);
  privacy::Rewriter(book, patterns).rewrite(settings, privacy::Role::Foreign);
  return settings;
}

void check_patterns(const PrivacyConfig& config) { privacy::SitePatterns().add(config); }

}  // namespace fabric_diag
