#include "stack/messages.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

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

bool is_rule(std::string_view line) { return starts_with(line, "----------"); }

// The line at that position or, in one of Open MPI's ruled boxes, the whole wrapped paragraph.
std::string_view passage_around(std::string_view text, std::size_t at) {
  const auto lines_before = split_lines(text.substr(0, at));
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
                          "NCCL INFO",
                          "NCCL version",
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
                          "MPI startup(): File",
                          "[0x",
                          "End of error message"});
}

Tone tone_of(std::string_view line) {
  const std::string lowered = to_lower(line);
  if (speaks_of_lost_peer(lowered)) return Tone::Echo;
  const bool is_empty_frame = ends_with(trim(line), ".:") || ends_with(trim(line), "):");
  if (is_empty_frame ||
      holds_any(lowered, {"an error occurred in mpi_", "mpi_errors_are_fatal",
                          "error stack:", "on a null communicator", "and potentially your mpi job",
                          "local abort before mpi_init", "_init failed for some reason",
                          "mpi_init(argc=", "process received signal", "failing at address",
                          "signal code:"})) {
    return Tone::Aftermath;
  }
  if (contains(lowered, "warn")) return Tone::Warning;
  if (holds_any(lowered, {"error", "fail", "fatal", "cannot", "can't", "could not", "unable",
                          "denied", "assert", "invalid", "no such", "not found"})) {
    return Tone::Error;
  }
  return contains(line, "MPI startup():") ? Tone::None : Tone::Plain;
}

Remark remark_of(std::string_view passage, std::string_view host) {
  Remark remark{tone_of(passage), without_log_prefix(passage), ""};
  for (const std::string& word : split(remark.line, " :,()[]")) {
    if (word != host && word.find_first_of("0123456789") == std::string::npos) remark.gist += word;
  }
  return remark;
}

std::vector<std::string> in_lower_case(const std::vector<std::string_view>& texts) {
  std::vector<std::string> lowered(texts.size());
  std::transform(texts.begin(), texts.end(), lowered.begin(), to_lower);
  return lowered;
}

}  // namespace

std::optional<KnownMessage> find_known_message(const std::vector<std::string_view>& texts,
                                               const Signatures& signatures, bool only_harmful,
                                               const std::vector<std::string_view>& harmless) {
  const std::vector<std::string> lowered = in_lower_case(texts);
  const std::vector<std::string> ignored = in_lower_case(harmless);
  for (const Signature& signature : signatures.signatures) {
    if (only_harmful && !signature.harmful) continue;
    for (const std::string& wanted : signature.match) {
      const std::string needle = to_lower(wanted);
      const auto holds_it = [&](const std::string& text) { return contains(text, needle); };
      const auto found = std::find_if(lowered.begin(), lowered.end(), holds_it);
      if (found == lowered.end() || std::any_of(ignored.begin(), ignored.end(), holds_it)) continue;
      const std::size_t source = found - lowered.begin();
      return KnownMessage{&signature,
                          without_log_prefix(passage_around(texts[source], found->find(needle)))};
    }
  }
  return std::nullopt;
}

const Signature* find_known_wait(const Wait& wait, const std::vector<std::string>& libraries,
                                 const Signatures& signatures) {
  std::vector<std::string> names = libraries;
  names.insert(names.end(), {wait.peer, wait.path});
  for (const Signature& signature : signatures.signatures) {
    for (const std::string& name : names) {
      const auto fits = [&](const std::string& pattern) {
        return !name.empty() && ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
      };
      if (std::any_of(signature.stuck_at.begin(), signature.stuck_at.end(), fits))
        return &signature;
    }
  }
  return nullptr;
}

std::vector<Remark> remarks_in(std::string_view text, std::string_view host) {
  enum class Place { Outside, Heading, RestOfBox };
  Place place = Place::Outside;
  std::string heading;
  std::vector<Remark> remarks;
  for (const std::string_view line : split_lines(text)) {
    const bool ends_heading = is_rule(line) || trim(line).empty();
    if (place == Place::Heading && ends_heading && !heading.empty()) {
      remarks.push_back(remark_of(std::exchange(heading, ""), host));
      place = Place::RestOfBox;
    }
    if (is_rule(line)) {
      place = place == Place::Outside ? Place::Heading : Place::Outside;
    } else if (place == Place::Heading && !ends_heading) {
      heading.append(line).append(" ");
    } else if (place == Place::Outside && !is_routine(line)) {
      remarks.push_back(remark_of(line, host));
    }
  }
  if (!heading.empty()) remarks.push_back(remark_of(heading, host));
  return remarks;
}

Remark most_telling(const std::vector<Remark>& remarks) {
  Remark best;
  for (const Remark& remark : remarks) {
    if (remark.tone >= Tone::Echo) return remark;
    if (remark.tone > best.tone || (remark.tone == Tone::Plain && best.tone == Tone::Plain)) {
      best = remark;
    }
  }
  return best;
}

std::string telling_line(std::string_view text) { return most_telling(remarks_in(text)).line; }

bool speaks_of_lost_peer(std::string_view text) {
  return holds_any(
      to_lower(text),
      {"reset by peer", "reset by remote peer", "connection refused", "connection timed out",
       "no route to host", "network is unreachable", "broken pipe", "failed to tcp connect",
       "unexpectedly closed", "unexpectedly disconnected", "socket closed", "(state=connect",
       "connection establishment for", "endpoint timeout", "retry count exceeded", "retry exceeded",
       "remote peer failed"});
}

std::vector<std::string> words_of_failed_connects(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string_view line : split_lines(text)) {
    if (!is_routine(line) && contains(line, "connect") && contains(line, "fail")) {
      append(words, split(line, " :=,()"));
    }
  }
  return words;
}

}  // namespace fabric_diag
