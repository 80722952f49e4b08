// What a subcommand uses to declare itself. It hides CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "model/config.hpp"

namespace CLI {
class App;
}

namespace fabric_diag {

class CommandLine {
 public:
  struct Choice {
    std::function<int()> action;
    std::string config_file;
  };

  CommandLine(CLI::App& app, Choice& choice) : app_(&app), choice_(&choice) {}

  // Every subcommand takes --config. One with no description is left out of the help.
  CommandLine subcommand(const std::string& name, const std::string& description = "");

  void flag(const std::string& names, bool& value, const std::string& help);
  void counted_flag(const std::string& names, int& value, const std::string& help);
  // For std::string, int, double and std::vector<std::string>. A name without dashes is positional.
  template <class Value>
  void option(const std::string& names, Value& value, const std::string& help);
  template <class Value>
  void required(const std::string& names, Value& value, const std::string& help);
  // Takes one value each time it is given.
  void repeated(const std::string& names, std::vector<std::string>& values,
                const std::string& help);
  void number(const std::string& names, int& value, int least, int most, const std::string& help);

  // `action` gets the value of --config and returns the exit code. An exception that leaves it
  // becomes one line on standard error and exit code 3.
  void on_run(std::function<int(const std::string& config_file)> action);

 private:
  CLI::App* app_;
  Choice* choice_;
};

int run_command_line(int argc, char** argv, void (*declare)(CommandLine&));

}  // namespace fabric_diag
