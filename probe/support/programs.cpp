#include "support/programs.hpp"

#include <poll.h>

#include <array>
#include <memory>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

struct Capture {
  Descriptor output;
  std::unique_ptr<Child> child;
  Captured result;
};

Capture start_capture(const Command& command) {
  Capture started;
  try {
    Pipe pipe;
    ChildSetup setup{-1, pipe.write_end.get(), pipe.write_end.get()};
    setup.dies_with_thread = true;
    started.child = std::make_unique<Child>(command, setup);
    started.output = std::move(pipe.read_end);
  } catch (const std::system_error& error) {
    started.result = {ExitStatus{false, 127}, error.what()};
  }
  return started;
}

void read_capture(Capture& running, std::size_t most_bytes) {
  if (!read_some(running.output.get(), running.result.output)) running.output.close();
  if (running.result.output.size() > most_bytes) {
    running.result.output.resize(most_bytes);
    running.result.truncated = true;
  }
}

bool is_program(const Path& path) {
  std::error_code ignored;
  return ::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

std::optional<Path> find_program(const std::string& name, const Variables& environment) {
  if (contains(name, "/")) return is_program(name) ? std::optional<Path>(name) : std::nullopt;
  const auto path = environment.find("PATH");
  for (const std::string& folder :
       split(path == environment.end() ? "/usr/local/bin:/usr/bin:/bin" : path->second, ":")) {
    if (is_program(Path(folder) / name)) return Path(folder) / name;
  }
  return std::nullopt;
}

bool becomes_readable(int fd, Deadline deadline) {
  pollfd watched{fd, POLLIN, 0};
  return ::poll(&watched, 1, deadline.poll_milliseconds()) > 0;
}

bool read_some(int fd, std::string& buffer) {
  std::array<char, 65536> block;
  const ssize_t count = ::read(fd, block.data(), block.size());
  if (count > 0) buffer.append(block.data(), static_cast<std::size_t>(count));
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

std::vector<Captured> capture_all(const std::vector<Command>& commands, Deadline deadline,
                                  std::size_t most_bytes) {
  std::vector<Capture> all(commands.size());
  std::transform(commands.begin(), commands.end(), all.begin(), start_capture);

  const auto is_open = [](const Capture& one) { return static_cast<bool>(one.output); };
  while (std::any_of(all.begin(), all.end(), is_open) && !deadline.passed()) {
    std::vector<pollfd> watched(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) watched[i] = {all[i].output.get(), POLLIN, 0};
    ::poll(watched.data(), watched.size(), deadline.poll_milliseconds());
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (watched[i].revents != 0) read_capture(all[i], most_bytes);
    }
  }

  std::vector<Captured> results;
  for (Capture& one : all) {
    if (one.child) one.result.status = one.child->wait(deadline);
    results.push_back(std::move(one.result));
  }
  return results;
}

Captured capture(const Command& command, Deadline deadline, std::size_t most_bytes) {
  return capture_all({command}, deadline, most_bytes).front();
}

}  // namespace fabric_diag
