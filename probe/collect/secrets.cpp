#include "collect/secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "collect/snapshot.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// A shorter value, such as "1" or "false", occurs in any text by chance.
constexpr std::size_t kShortestSoughtSecret = 6;

// Lower case, like all the names here. They admit their holder to a job's session or network.
constexpr std::array kSessionSecrets = {
    "pmix_server_uri*", "pmix_server_tool_uri*", "pmi_port",           "pmi_control_port",
    "slingshot_vnis",   "slingshot_svc_ids",     "fi_cxi_default_vni", "nccl_comm_id"};

constexpr std::array kSecretParts = {"token",   "secret",     "password",
                                     "passwd",  "passphrase", "credential",
                                     "cookie",  "jwt",        "precondition_transports",
                                     "hnp_uri", "daemon_uri", "parent_uri"};

bool holds_arguments(const std::string& name) {
  return contains(name, "argv") || contains(name, "cmdline") || contains(name, "cmd_line") ||
         contains(name, "submit_line") || name == "ompi_command";
}

// Fabrics have partition, queue and memory keys, which are settings.
bool is_secret_key(const std::string& name, const std::string& word) {
  if (!ends_with(word, "key") && !ends_with(word, "keys")) return false;
  return !is_one_of(word, {"pkey", "pkeys", "qkey", "rkey", "rkeys", "lkey", "mkey", "mkeys"}) &&
         !contains(name, "mr_key") && !contains(name, "key_size") && !contains(name, "_p_key");
}

// Such a variable says where a secret is, and its value is part of many innocent paths.
bool names_a_place(const std::string& name) {
  return ends_with(name, "_file") || ends_with(name, "_dir") || ends_with(name, "_path");
}

// Longest first, so that no secret is left in part because it contains another.
std::vector<std::string> secret_values(const Variables& environment) {
  std::vector<std::string> values;
  for (const auto& [name, value] : environment) {
    if (value.size() < kShortestSoughtSecret || !is_secret_name(name)) continue;
    // Arguments are ordinary words, and no tool or file repeats them.
    const std::string lower = to_lower(name);
    if (!holds_arguments(lower) && !names_a_place(lower)) values.push_back(value);
  }
  std::sort(values.begin(), values.end(),
            [](const std::string& a, const std::string& b) { return a.size() > b.size(); });
  return values;
}

// Returns the position after the mark.
std::size_t withhold_range(std::string& text, std::size_t begin, std::size_t end) {
  const std::string_view mark = kWithheldValue;
  text.replace(begin, end - begin, mark);
  return begin + mark.size();
}

// scheme://user:password@host
void withhold_url_logins(std::string& text) {
  for (std::size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    at += 3;
    const std::size_t end = text.find_first_of("/ \t\r\n", at);
    const std::size_t login = std::string_view(text).substr(at, end - at).rfind('@');
    if (login != std::string_view::npos) at = withhold_range(text, at, at + login);
  }
}

// NAME=value, as in --export lists, configure lines and URL queries.
void withhold_assignments(std::string& text) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  for (std::size_t at = text.find('='); at != std::string::npos; at = text.find('=', at)) {
    std::size_t name = at;
    while (name > 0 && in_name(text[name - 1])) --name;
    const bool secret = is_secret_name(std::string_view(text).substr(name, at - name));
    if (++at == text.size() || !secret) continue;
    std::string stops = " \t\r\n,;&'\"";
    if (text[at] == '"' || text[at] == '\'') stops = {text[at++], '\n'};
    const std::size_t end = std::min(text.find_first_of(stops, at), text.size());
    if (end > at) at = withhold_range(text, at, end);
  }
}

std::string without_values(std::string text, const std::vector<std::string>& secrets) {
  for (const std::string& secret : secrets) {
    for (std::size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at)) {
      at = withhold_range(text, at, at + secret.size());
    }
  }
  withhold_url_logins(text);
  withhold_assignments(text);
  return text;
}

}  // namespace

bool is_secret_name(std::string_view name) {
  const std::string lower = to_lower(name);
  if (holds_arguments(lower) || name_matches_any(lower, kSessionSecrets)) return true;
  if (std::any_of(kSecretParts.begin(), kSecretParts.end(),
                  [&](const char* part) { return contains(lower, part); })) {
    return true;
  }
  const std::vector<std::string> words = split(lower, "_-");
  return std::any_of(words.begin(), words.end(), [&](const std::string& word) {
    return word == "pass" || word == "auth" || word == "cred" || word == "uuid" ||
           (word == "pwd" && words.size() > 1) || is_secret_key(lower, word);
  });
}

Variables with_secrets_withheld(Variables settings, const Variables& environment) {
  if (settings.empty()) return settings;
  const std::vector<std::string> secrets = secret_values(environment);
  for (auto& [name, value] : settings) {
    value = is_secret_name(name) ? kWithheldValue : without_values(std::move(value), secrets);
  }
  return settings;
}

std::string without_secrets(std::string text, const Variables& environment) {
  return without_values(std::move(text), secret_values(environment));
}

}  // namespace fabric_diag
