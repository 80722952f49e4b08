// Where the fabric-diag command and the site's configuration are.

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "spank/plugin.hpp"

namespace fabric_diag {
namespace {

std::string named_command;
std::string named_config;

// PREFIX/lib/fabric-diag/fabric_diag.so goes with PREFIX/bin/fabric-diag.
std::string command_beside_plugin() {
  Dl_info plugin{};
  ::dladdr(&named_command, &plugin);
  const std::unique_ptr<char, void (*)(void*)> real(::realpath(plugin.dli_fname, nullptr),
                                                    std::free);
  std::string prefix = real ? real.get() : "";
  for (int level = 0; level < 3; ++level) prefix = prefix.substr(0, prefix.rfind('/'));
  return prefix + "/bin/fabric-diag";
}

}  // namespace

void read_plugin_arguments(int count, char** arguments) {
  for (int i = 0; i < count; ++i) {
    const std::string argument = arguments[i];
    const std::string value = argument.substr(argument.find('=') + 1);
    if (argument.rfind("config=", 0) == 0) named_config = value;
    if (argument.rfind("command=", 0) == 0) named_command = value;
  }
}

std::vector<std::string> command_words(const std::string& subcommand) {
  std::vector<std::string> words{named_command.empty() ? command_beside_plugin() : named_command,
                                 subcommand};
  if (!named_config.empty()) words.push_back("--config=" + named_config);
  return words;
}

}  // namespace fabric_diag
