#pragma once

#include "cpu_clock.hpp"
#include "made_up_fabric.hpp"
#include "played_ranks.hpp"

namespace fabric_diag {

// Answers orders as ranks on a made-up fabric would. A bandwidth of zero is a cut.
class SimulatedRanks : public PlayedRanks {
 public:
  explicit SimulatedRanks(MadeUpFabric made_up)
      : PlayedRanks(made_up.placement.size()), fabric(std::move(made_up)) {}

  bool is_lost(int rank) const override { return rank == frozen && orders > 0; }

  MadeUpFabric fabric;
  int per_shared_uplink = 1 << 30;  // an uplink is as fast as one node's link
  int pairs_per_host = 1 << 30;     // what the CPUs that all nodes share can drive
  int most_waves = 1;
  int frozen = -1;
  double preempted = 0;
  int busy_percent = 0;
  int only_busy_receiver = -1;
  // Through these turns, the hypervisor takes the CPU of one rank for a share of the time.
  struct Theft {
    int rank = -1;
    double share = 0;
    int until_turn = 0;
  } theft;
  double slow_pairs_recover_after_seconds = 1e9;
  int absences = 0;                 // rank 1 is away for so many of its matches with rank 2
  bool needs_large_pieces = false;  // for a slow pair to be fast, which screening never gives it
  MadeUpFabric::Pairs disturbed_in_screening = [](int, int) { return false; };
  MadeUpFabric::Pairs cut_in_retests = [](int, int) { return false; };
  std::map<int, double> flattery;  // by sender: how much too high its shortest streams read

 private:
  int leaf_of(int rank) const { return rank / per_shared_uplink; }

  void play(const Order& order, Wave& wave) override {
    most_waves = std::max(most_waves, order.schedule.waves);
    std::map<int, int> crossing;
    for (const auto& [match, sender, receiver] : wave) {
      if (leaf_of(match.sender) == leaf_of(match.receiver)) continue;
      ++crossing[leaf_of(match.sender)];
      ++crossing[leaf_of(match.receiver)];
    }
    const double queue = std::max(1.0, static_cast<double>(wave.size()) / pairs_per_host);
    const auto* transfer = std::get_if<experiment::Transfer>(&order.experiment);
    for (auto& [match, sender, receiver] : wave) {
      const int sharing =
          leaf_of(match.sender) == leaf_of(match.receiver)
              ? 1
              : std::max(crossing[leaf_of(match.sender)], crossing[leaf_of(match.receiver)]);
      if (std::minmax({match.sender, match.receiver}) == std::pair(1, 2) &&
          order.schedule.turns() == 1 && absences > 0) {
        --absences;
        sender.progress = receiver.progress = Progress::NoContact;
        (match.sender == 1 ? sender : receiver).waits.absent_seconds = order.patience_seconds;
      } else if (match.sender == frozen || match.receiver == frozen ||
                 (order.patience_seconds > kScreeningPatienceSeconds &&
                  cut_in_retests(match.sender, match.receiver)) ||
                 fabric.bandwidth_MBps(match.sender, match.receiver) == 0) {
        sender.progress = receiver.progress =
            order.schedule.turns() > 1 ? Progress::Missed : Progress::NoContact;
      } else if (transfer != nullptr) {
        const double most_MBps = 12000 / std::max<double>(sharing, queue);
        sender.latency_us = std::max(fabric.latency_us(match.sender, match.receiver),
                                     fabric.latency_us(match.receiver, match.sender));
        answer(*transfer, match.sender, match.receiver, most_MBps, sender, receiver);
        if (transfer->both_ways)
          answer(*transfer, match.receiver, match.sender, most_MBps, receiver, sender);
        if (queue > 1) receiver.stream_preempted_percent = 90;
      }
    }
  }

  void answer(const experiment::Transfer& transfer, int src, int dst, double most_MBps,
              Reading& sender, Reading& receiver) const {
    const bool has_large_pieces = needs_large_pieces && transfer.expected_MBps > 10000 &&
                                  transfer.stream_seconds > kScreeningStreamSeconds;
    const double bandwidth =
        has_large_pieces || transfer.stream_seconds > slow_pairs_recover_after_seconds
            ? 12000
            : fabric.bandwidth_MBps(src, dst);
    const double away = only_busy_receiver < 0 || dst == only_busy_receiver ? preempted : 0;
    sender.pings_preempted_percent = sender.stream_preempted_percent = static_cast<int>(100 * away);
    if (transfer.stream_seconds > 0) {
      sender.stream_busy_percent = busy_percent;
      receiver.bandwidth_MBps =
          std::min(bandwidth, most_MBps) * (bandwidth < 12000 && turns % 2 == 0 ? 1 - away / 5 : 1);
      if (flattery.count(src) != 0 && transfer.stream_seconds <= kScreeningStreamSeconds)
        receiver.bandwidth_MBps *= flattery.at(src);
      if (disturbed_in_screening(src, dst) && transfer.stream_seconds <= kScreeningStreamSeconds)
        receiver.bandwidth_MBps *= 0.75;
      if (turns < theft.until_turn && (src == theft.rank || dst == theft.rank)) {
        receiver.bandwidth_MBps *= 1 - theft.share;
        (src == theft.rank ? sender : receiver).stream_preempted_percent =
            static_cast<int>(100 * theft.share);
      }
    }
  }

  CpuClock clock_;
};

struct Trial {
  explicit Trial(const MadeUpFabric& fabric) : ranks(fabric), played(ranks, fabric.placement) {}
  TimingJudgement run() { return played.run(); }
  SimulatedRanks ranks;
  PlayedProbe played;
};

}  // namespace fabric_diag
