#include "collect/shell_commands.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace fabric_diag {
namespace {

class ShellReader {
 public:
  explicit ShellReader(std::string_view script) : rest_(script) {}

  std::vector<ShellCommand> read() {
    while (!rest_.empty()) read_next();
    end_command();
    return std::move(commands_);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void add(std::string_view text) { word_ = word_.value_or("").append(text); }

  // Up to the bracket that closes the one after the '$'.
  std::size_t expansion_size() const {
    int depth = 0;
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      depth += contains("({", rest_.substr(at, 1)) - contains(")}", rest_.substr(at, 1));
      if (depth == 0) return at + 1;
    }
    return rest_.size();
  }

  void read_quoted(char quote) {
    if (quote == '`') add("$");
    while (!rest_.empty() && rest_.front() != quote) {
      const bool escapes = quote != '\'' && rest_.front() == '\\';
      if (escapes) take(1);
      const std::string_view next = take(1);
      if (!escapes || next != "\n") add(next);
    }
    add("");
    take(1);
  }

  void read_next() {
    if (starts_with(rest_, "$(") || starts_with(rest_, "${")) return add(take(expansion_size()));
    const char next = take(1).front();
    if (next == '\\') {
      if (const std::string_view escaped = take(1); escaped != "\n") add(escaped);
    } else if (next == '\'' || next == '"' || next == '`') {
      read_quoted(next);
    } else if (next == '#' && !word_) {
      take(rest_.find('\n'));
    } else if (next == '<' || next == '>') {
      if (word_ && parse_unsigned(*word_)) word_.reset();
      end_word();
      // Its lines cannot be told from commands.
      has_here_document_ |= take(rest_.find_first_not_of("<>&")) == "<";
      is_redirected_ = true;
    } else if (contains(" \t\r", {&next, 1})) {
      end_word();
    } else if (contains("\n;&|()", {&next, 1})) {
      const bool goes_on = next == '\n' && !word_ && words_.empty() && awaits_command_;
      awaits_command_ =
          goes_on || next == '|' || (next == '&' && follows_operator_ && words_.empty() && !word_);
      end_command();
      depth_ = std::max(0, depth_ + (next == '(') - (next == ')' && cases_ == 0));
      follows_operator_ = goes_on || next == '&' || next == '|';
    } else {
      add({&next, 1});
    }
  }

  void end_word() {
    const std::optional<std::string> word = std::exchange(word_, std::nullopt);
    if (!word || std::exchange(is_redirected_, false)) return;
    if (!words_.empty()) return words_.push_back(*word);
    cases_ = std::max(0, cases_ + (*word == "case") - (*word == "esac"));
    if (is_one_of(*word, {"if", "while", "until", "for", "case", "{"})) ++depth_;
    if (is_one_of(*word, {"fi", "done", "esac", "}"})) depth_ = std::max(0, depth_ - 1);
    if (!is_one_of(*word, {"if", "then", "elif", "else", "fi", "while", "until", "do", "done",
                           "esac", "{", "}", "!"})) {
      words_.push_back(*word);
    }
  }

  void end_command() {
    end_word();
    if (words_.empty()) return;
    commands_.push_back(
        {std::exchange(words_, {}), depth_ > 0 || follows_operator_ || has_here_document_});
  }

  std::string_view rest_;
  std::optional<std::string> word_;
  Lines words_;
  std::vector<ShellCommand> commands_;
  int depth_ = 0;
  int cases_ = 0;  // open ones, in which a bracket may only end a pattern
  bool follows_operator_ = false;
  bool awaits_command_ = false;  // after &&, || or |, which a new line does not end
  bool has_here_document_ = false;
  bool is_redirected_ = false;
};

}  // namespace

std::vector<ShellCommand> commands_in_script(std::string_view script) {
  return ShellReader(script).read();
}

}  // namespace fabric_diag
