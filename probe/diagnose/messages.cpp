#include "diagnose/messages.hpp"

#include <algorithm>

#include "diagnose/wording.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return contains(text, part); });
}

// Without the time, host, process and source line that the libraries put first.
std::string without_log_prefix(std::string_view line) {
  line = trim(line);
  while (starts_with(line, "[") && contains(line, "]"))
    line = trim(line.substr(line.find(']') + 1));
  std::vector<std::string> words = split(line, " \t\r\n");
  if (words.size() > 1 && contains(words.front(), ".c:")) words.erase(words.begin());
  return shortened(join(words, " "));
}

// The line at that position or, in one of Open MPI's ruled boxes, the whole wrapped paragraph.
std::string_view passage_around(std::string_view text, std::size_t at) {
  const auto lines_before = split_lines(text.substr(0, at));
  const auto is_rule = [](std::string_view line) { return starts_with(line, "----------"); };
  const bool boxed = std::count_if(lines_before.begin(), lines_before.end(), is_rule) % 2 == 1;
  std::size_t start = text.rfind('\n', at) + 1;
  std::size_t end = text.find('\n', at);
  if (boxed) {
    const std::size_t blank = text.rfind("\n\n", at);
    start = std::max(text.rfind("--\n", at) + 3, blank == std::string_view::npos ? 0 : blank + 2);
    end = std::min(text.find("\n\n", at), text.find("\n--", at));
  }
  return text.substr(start, end - start);
}

// What the probe's own logging prints, and what Slurm says of every step that it ends.
bool is_routine(std::string_view line) {
  return line.find_first_not_of("-=* \t") == std::string_view::npos ||
         holds_any(line, {"mca: base:",
                          "mca:base:",
                          "mca: bml:",
                          "select:",
                          " best priority",
                          "mtl:ofi:",
                          "fi_getinfo(): Success",
                          "UCX  INFO",
                          "UCX  DIAG",
                          "====",
                          "sizeof(",
                          "MPIDI_UCX_",
                          "num_vnis:",
                          "tag_bits:",
                          "CANCELLED AT",
                          "Job step aborted",
                          ": Killed",
                          ": Terminated",
                          "Exited with exit code",
                          "tuning file",
                          "MPI startup(): File"});
}

}  // namespace

std::optional<KnownMessage> find_known_message(const std::vector<std::string_view>& texts,
                                               const Signatures& signatures, bool only_harmful) {
  std::vector<std::string> lowered(texts.size());
  std::transform(texts.begin(), texts.end(), lowered.begin(), to_lower);
  for (const Signature& signature : signatures.signatures) {
    if (only_harmful && !signature.harmful) continue;
    for (const std::string& wanted : signature.match) {
      const std::string needle = to_lower(wanted);
      for (std::size_t i = 0; i < texts.size(); ++i) {
        const std::size_t at = lowered[i].find(needle);
        if (at == std::string::npos) continue;
        return KnownMessage{&signature, without_log_prefix(passage_around(texts[i], at))};
      }
    }
  }
  return std::nullopt;
}

std::string telling_line(std::string_view text) {
  std::string_view last;
  for (const std::string_view line : split_lines(text)) {
    if (is_routine(line)) continue;
    if (holds_any(to_lower(line), {"error", "fail", "fatal", "cannot", "unable", "warn"})) {
      return without_log_prefix(line);
    }
    if (!contains(line, "MPI startup():")) last = line;
  }
  return without_log_prefix(last);
}

}  // namespace fabric_diag
