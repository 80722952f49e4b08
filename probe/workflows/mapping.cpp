#include "workflows/mapping.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "step/terminal.hpp"
#include "store/subnet/dumps.hpp"
#include "support/programs.hpp"
#include "support/utc.hpp"

namespace fabric_diag {
namespace {

// The largest subnets take minutes.
constexpr double kSubnetToolSeconds = 1800;

struct ToolOutput {
  Path file;
  bool succeeded = false;
  std::string failure;  // what to say if its output is of no use
};

// Its warnings are kept apart, since they would land in the middle of its lines.
ToolOutput run_subnet_tool(Lines words, const std::string& port) {
  Variables environment = current_environment();
  environment["PATH"] += ":/usr/sbin";
  const std::string name = words.front();
  const auto program = find_program(name, environment);
  if (!program) {
    throw std::runtime_error(fmt::format(
        "there is no {}: install infiniband-diags, or give saved output with --from", name));
  }
  words.front() = *program;
  const Lines parts = split(port, ":");
  if (!parts.empty()) append(words, {"-C", parts[0]});
  if (parts.size() > 1) append(words, {"-P", parts[1]});

  const Path output = file_in_memory("");
  const Path warnings = file_in_memory("");
  const Descriptor out(::open(output.c_str(), O_WRONLY | O_CLOEXEC));
  const Descriptor err(::open(warnings.c_str(), O_WRONLY | O_CLOEXEC));
  const auto status = Child({words, environment}, ChildSetup{-1, out.get(), err.get(), false})
                          .wait(Deadline::in(kSubnetToolSeconds));
  const Lines said = split(read_file(warnings), "\n");
  return {output, status && status->success(),
          fmt::format("{} {}{}", name, status ? "failed" : "did not end",
                      said.empty() ? "" : ": " + said.back())};
}

FabricMap dated(FabricMap map) {
  map.made = utc_now();
  return map;
}

}  // namespace

FabricMap map_live_subnet(const std::string& port) {
  MapBuilder builder;
  for (const Lines& words : {Lines{"ibnetdiscover"}, Lines{"dump_fts", "-n"}}) {
    const ToolOutput tool = run_subnet_tool(words, port);
    if (!tool.succeeded) {
      throw std::runtime_error(tool.failure + "; reading a subnet needs root and an active port");
    }
    read_subnet_dump(tool.file, "the output of " + words.front(), builder);
  }
  // Its exit status says only whether it found errors.
  const ToolOutput counters =
      run_subnet_tool({"ibqueryerrors", "--threshold-file", "/dev/null"}, port);
  if (contains(read_file(counters.file), "## Summary:")) {
    read_subnet_dump(counters.file, "the output of ibqueryerrors", builder);
  } else {
    tell_user(fmt::format("fabric-diag: the error counters were not read; {}\n", counters.failure));
  }
  return dated(builder.finish());
}

FabricMap map_from_dumps(const Lines& files) {
  MapBuilder builder;
  for (const std::string& file : files)
    read_subnet_dump(file == "-" ? "/dev/stdin" : file, file, builder);
  return dated(builder.finish());
}

}  // namespace fabric_diag
