#include "loader/nccl/rank.hpp"

#include <sys/prctl.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "loader/nccl/bench.hpp"
#include "mpi/control.hpp"
#include "mpi/resends.hpp"

namespace fabric_diag {
namespace {

struct Invitation {
  int ranks = 0;
  std::vector<int> id;

  auto fields() { return std::tie(ranks, id); }
};

void join_the_others(Bench& bench, const NcclRankOptions& options) {
  tell_controller(verb::kReady);
  if (bench.rank == 0) {
    const NcclId made = bench.nccl.make_id();
    tell_controller(
        protocol_line(verb::kId, std::vector<int>(made.bytes.begin(), made.bytes.end())));
  }
  const auto line = next_instruction();
  if (!line || line->rfind(verb::kJoin, 0) != 0) std::_Exit(1);
  const auto invitation = protocol_message<Invitation>(*line);
  NcclId id{};
  std::copy_n(invitation.id.begin(), std::min(invitation.id.size(), id.bytes.size()),
              id.bytes.begin());
  bench.ranks = invitation.ranks;
  bench.nccl.join(id, bench.ranks, bench.rank, bench.gpu.stream());
  std::ostringstream lines;
  lines << verb::kLibrary << ' ' << options.library << '\n'
        << verb::kVersion << ' ' << bench.nccl.version() << '\n'
        << verb::kGreeting << ' ' << bench.rank << ' ' << bench.ranks << " 1";
  tell_controller(lines.str());
}

// Orders have one turn, so the rank has one match at most.
Reply play_on_gpu(const Order& order, Bench& bench) {
  Reply reply{order.sequence, false, {}};
  const std::vector<Match> matches = order.schedule.matches_of(bench.rank);
  if (matches.empty()) return reply;
  const Match& match = matches.front();
  std::this_thread::sleep_for(std::chrono::duration<double>(order.start_of(match)));
  Reading& reading = reply.readings.emplace_back();
  reading.started_ms = static_cast<int>(1e3 * order.start_of(match));
  reading.progress = Progress::NoContact;
  const bool sends = match.sender == bench.rank;
  GpuLink link(bench, sends ? match.receiver : match.sender, order.patience_seconds);
  try {
    {
      const LastWords words(
          protocol_line(verb::kReply, Reply{reply.sequence, true, reply.readings}),
          1.2 * order.patience_seconds);
      link.shake_hands();
    }
    if (const auto* transfer = std::get_if<experiment::Transfer>(&order.experiment)) {
      transfer_between_gpus(*transfer, link, sends, order.sequence, reading);
      reading.progress = Progress::Complete;
    } else if (const auto* beat = std::get_if<experiment::Heartbeat>(&order.experiment)) {
      beat_between_gpus(*beat, link, sends, reading);
      reading.progress = Progress::Complete;
    } else {
      reading.progress = Progress::Missed;
    }
  } catch (const GpuError& error) {
    std::puts(error.what());
    reply.trapped = true;
  }
  reading.resends = take_tcp_resends();
  return reply;
}

Reading try_sum(Bench& bench, const std::string& line) {
  try {
    return sum_over_gpus(bench, protocol_message<std::size_t>(line));
  } catch (const GpuError& error) {
    std::puts(error.what());
    Reading failed;
    failed.progress = Progress::NoContact;
    return failed;
  }
}

void obey_controller(Bench& bench) {
  while (const auto line = next_instruction()) {
    if (*line == verb::kFinish) {
      bench.nccl.leave();
      return bench.gpu.close();
    }
    if (line->rfind(verb::kAllreduce, 0) == 0) {
      tell_controller(protocol_line(verb::kAllreduce, try_sum(bench, *line)));
    } else if (line->rfind(verb::kMeasure, 0) == 0) {
      tell_controller(
          protocol_line(verb::kReply, play_on_gpu(protocol_message<Order>(*line), bench)));
    }
  }
}

}  // namespace

void keep_library_going() {}  // it has threads for that

int run_nccl_rank(const NcclRankOptions& options) {
  constexpr unsigned long kTightSlackNanoseconds = 1'000;
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  send_stack_on_request();
  ::prctl(PR_SET_TIMERSLACK, kTightSlackNanoseconds);
  // What fails before the library has been called says nothing of the network.
  bool is_fit = false;
  int status = 0;
  try {
    const Library library(options.library.c_str());
    Communicator nccl(library);
    const bool is_rccl = options.family == "RCCL";
    const Library runtime = is_rccl ? library : Library("libcuda.so.1");
    tell_controller(verb::kOpeningGpu);
    Gpu gpu(is_rccl ? GpuRuntime::Hip : GpuRuntime::Cuda, runtime.handle(), options.gpu);
    Bench bench{gpu, nccl, options.rank};
    bench.allocate();
    is_fit = true;
    join_the_others(bench, options);
    obey_controller(bench);
  } catch (const std::runtime_error& error) {
    if (!is_fit) tell_controller(verb::kUnfit + (" " + std::string(error.what())));
    std::puts(error.what());
    status = 1;
  }
  // The libraries' exit handlers would wait for work that may never end.
  std::fflush(stdout);
  std::_Exit(status);
}

}  // namespace fabric_diag
