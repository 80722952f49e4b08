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
  std::vector<std::string> words = split(line, " \t");
  if (words.size() > 1 && contains(words.front(), ".c:")) words.erase(words.begin());
  return shortened(join(words, " "));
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
        const std::string_view rest = texts[i].substr(texts[i].rfind('\n', at) + 1);
        return KnownMessage{&signature, without_log_prefix(rest.substr(0, rest.find('\n')))};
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
