#include "store/nesting.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace fabric_diag {
namespace {

// The library finds a member by a linear search.
constexpr std::size_t kMostJsonMembers = 65'536;
constexpr std::size_t kMostAliasedBytes = 4 << 20;

std::string too_deep() { return fmt::format("nested more than {} deep", kDeepestNesting); }

class YamlMeter : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& /*mark*/) override { ++documents_; }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    bytes_ += kBytesOfAValue;
    bytes_of_anchor_[anchor] = kBytesOfAValue;
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    open(mark, anchor);
    bytes_ += value.size();
    close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor);
  }
  void OnMapEnd() override { close(); }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = bytes_of_anchor_.find(anchor);
    if (found == bytes_of_anchor_.end()) throw YAML::Exception(mark, "an alias contains itself");
    bytes_ += found->second;
    aliased_bytes_ += found->second;
    if (aliased_bytes_ > kMostAliasedBytes) {
      throw YAML::Exception(
          mark, fmt::format("the aliases stand for over {} MiB", kMostAliasedBytes >> 20));
    }
  }

 private:
  static constexpr std::size_t kBytesOfAValue = 16;  // so that empty ones count too

  void open(const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (documents_ > 1) throw YAML::Exception(mark, "a second document; remove the --- above it");
    if (open_.size() > kDeepestNesting) throw YAML::Exception(mark, too_deep());
    open_.emplace_back(anchor, bytes_);
    bytes_ += kBytesOfAValue;
  }
  void close() {
    const auto [anchor, bytes_before] = open_.back();
    bytes_of_anchor_[anchor] = bytes_ - bytes_before;
    open_.pop_back();
  }

  std::vector<std::pair<YAML::anchor_t, std::size_t>> open_;
  std::map<YAML::anchor_t, std::size_t> bytes_of_anchor_;
  std::size_t bytes_ = 0;  // as if every alias were written out
  std::size_t aliased_bytes_ = 0;
  int documents_ = 0;
};

}  // namespace

void check_json_limits(std::string_view text) {
  std::vector<std::size_t> members{0};  // so far, of each value that is open
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      if (members.size() > kDeepestNesting) throw std::runtime_error("it is " + too_deep());
      members.push_back(0);
    } else if ((c == ']' || c == '}') && members.size() > 1) {
      members.pop_back();
    } else if (c == ':' && ++members.back() > kMostJsonMembers) {
      throw std::runtime_error(fmt::format("an object has over {} members", kMostJsonMembers));
    }
  }
}

void check_yaml_limits(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  YamlMeter meter;
  // No more than two: at a stray comma, the parser finds empty documents for ever.
  if (parser.HandleNextDocument(meter)) parser.HandleNextDocument(meter);
}

}  // namespace fabric_diag
