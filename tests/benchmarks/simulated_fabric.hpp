// Ranks that answer the real controller as those on a large fabric would, in simulated time.
#pragma once

#include <cmath>
#include <random>
#include <set>

#include "played_ranks.hpp"
#include "step/wire.hpp"

namespace fabric_diag {

// Moves this program's monotonic clock on.
void pass_time(double seconds);
// The same clock without that.
double real_seconds();

// Real timings, each as a multiple of their median.
struct Noise {
  std::vector<double> bandwidths;
  std::vector<double> latencies;
};

enum class Fault { None, SlowNode, SlowPair, SlowSwitch, CutNode, FlappingNode };
FD_NAMES(Fault, "none", "slow node", "slow pair", "slow switch", "cut node", "flapping node")

struct Fabric {
  int nodes = 16;
  int per_leaf = 4;
  int taper = 1;  // nodes for each uplink
  bool is_known_to_slurm = true;
  Fault fault = Fault::None;
  int culprit = 0;
  int partner = 1;
  double share = 0.7;         // of normal speed
  double period_seconds = 1;  // down for the first fifth

  int leaf_of(int node) const { return node / per_leaf; }

  std::vector<Endpoint> placement() const {
    std::vector<Endpoint> ends;
    for (int node = 0; node < nodes; ++node) {
      ends.push_back({node, "n" + std::to_string(node), {}, ""});
      if (is_known_to_slurm)
        ends.back().switches = {"spine", "leaf" + std::to_string(leaf_of(node))};
    }
    return ends;
  }
};

// Keeps the time and counts the bytes.
class TimedRanks : public PlayedRanks {
 public:
  TimedRanks(std::size_t count, const Noise& noise, unsigned seed)
      : PlayedRanks(count), noise_(noise), random_(seed) {}

  std::vector<std::optional<Reply>> exchange(Order order, Deadline deadline) override {
    // What srun takes to pass on one line, beside the time that the controller really takes.
    constexpr double kLineSeconds = 5e-6;
    std::vector<std::optional<Reply>> replies = uncounted([&] {
      order.sequence = turns;
      auto all = PlayedRanks::exchange(order, deadline);
      // Of many, a sample's lines are as long as the rest's.
      const std::size_t stride = 1 + all.size() / 50;
      for (std::size_t rank = 0; rank < all.size(); rank += stride) {
        all[rank]->sequence = turns;
        const std::string line = protocol_line(verb::kReply, *all[rank]) + "\n";
        bytes_ += stride * to_wire({static_cast<int>(rank), Topic::RankSaid, line}).size();
      }
      bytes_ += all.size() * (protocol_line(verb::kMeasure, order).size() + 1);
      return all;
    });
    pass_time(2 * static_cast<double>(replies.size()) * kLineSeconds);
    return replies;
  }

  std::size_t bytes_through_srun() const { return bytes_; }

 protected:
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  // `share` is of what a sound link carries.
  void time_stream(const experiment::Transfer& transfer, double share, Reading& receiver) {
    if (transfer.stream_seconds == 0) return;
    receiver.bandwidth_MBps = 12000 * share * disturbance() * draw(noise_.bandwidths);
    receiver.received_KiB = std::lround(1e3 * receiver.bandwidth_MBps * transfer.stream_seconds);
  }
  double time_pings(bool leaves_switch) {
    return draw(noise_.latencies) * (leaves_switch ? 1.3 : 1) / disturbance();
  }

  // A rank that is late keeps its peer waiting, and does not wait itself. Returns for how long.
  double lateness(const Order& order, Meeting& meeting) {
    if (between(0, 1) >= 1e-4) return 0;
    double late = between(0.02, 0.3);
    if (order.schedule.turns() > 1 && late > kLateRankSeconds) {
      late = kLateRankSeconds;
      meeting.sender.progress = meeting.receiver.progress = Progress::Missed;
    }
    LongWaits& waits = meeting.sender.waits;
    waits = {waits.count + 1, waits.seconds + late, late, 0};
    return late;
  }

 private:
  // The time that playing the ranks takes is not the controller's.
  template <class Work>
  static std::invoke_result_t<Work> uncounted(Work work) {
    const double start = real_seconds();
    auto result = work();
    pass_time(start - real_seconds());
    return result;
  }
  double draw(const std::vector<double>& values) { return values[random_() % values.size()]; }
  double disturbance() { return between(0, 1) < 1e-3 ? between(0.3, 0.9) : 1; }

  const Noise& noise_;
  std::mt19937 random_;
  std::size_t bytes_ = 0;
};

class SimulatedFabric : public TimedRanks {
 public:
  SimulatedFabric(const Fabric& fabric, const Noise& noise, unsigned seed)
      : TimedRanks(fabric.nodes, noise, seed), fabric_(fabric) {
    clock_ = between(0, fabric.period_seconds);
  }

 private:
  void play(const Order& order, Wave& wave) override {
    flows_.assign(fabric_.leaf_of(fabric_.nodes) + 1, 0);
    for (const auto& [match, sender, receiver] : wave) {
      if (fabric_.leaf_of(match.sender) == fabric_.leaf_of(match.receiver)) continue;
      ++flows_[fabric_.leaf_of(match.sender)];
      ++flows_[fabric_.leaf_of(match.receiver)];
    }
    double seconds = 0;
    for (Meeting& meeting : wave) seconds = std::max(seconds, meet(order, meeting));
    pass_time(seconds);
    clock_ += seconds;
  }

  double share_of(int src, int dst) const {
    const int from = fabric_.leaf_of(src);
    const int to = fabric_.leaf_of(dst);
    double share = 1;
    if (from != to) {
      const double uplinks = std::max(1, fabric_.per_leaf / fabric_.taper);
      share = std::min(1.0, uplinks / std::max(flows_[from], flows_[to]));
    }
    const int bad_leaf = fabric_.leaf_of(fabric_.culprit);
    if (fabric_.fault == Fault::SlowSwitch && (from == bad_leaf) != (to == bad_leaf))
      return share * fabric_.share;
    const bool is_slow =
        src == fabric_.culprit && (fabric_.fault == Fault::SlowNode ||
                                   (fabric_.fault == Fault::SlowPair && dst == fabric_.partner));
    return is_slow ? std::min(share, fabric_.share) : share;
  }

  // Returns how long it took.
  double meet(const Order& order, Meeting& meeting) {
    auto& [match, one, other] = meeting;
    double seconds = duration_of(order.experiment);
    const bool is_hit = match.sender == fabric_.culprit || match.receiver == fabric_.culprit;
    if (is_hit && fabric_.fault == Fault::CutNode) {
      const bool goes_on = order.schedule.turns() > 1;
      one.progress = other.progress = goes_on ? Progress::Missed : Progress::NoContact;
      return goes_on ? kLateRankSeconds : order.patience_seconds;
    }
    if (is_hit && fabric_.fault == Fault::FlappingNode) {
      const double phase = std::fmod(clock_, fabric_.period_seconds);
      if (phase < fabric_.period_seconds / 5 || phase + seconds > fabric_.period_seconds) {
        const double stall = std::max(0.2, fabric_.period_seconds / 4);
        one.waits = other.waits = {1, stall, stall, 0};
        seconds += stall;
      }
    }
    seconds += lateness(order, meeting);
    const auto* transfer = std::get_if<experiment::Transfer>(&order.experiment);
    if (transfer == nullptr || one.progress == Progress::Missed) return seconds;
    one.latency_us = time_pings(fabric_.leaf_of(match.sender) != fabric_.leaf_of(match.receiver));
    time_stream(*transfer, share_of(match.sender, match.receiver), other);
    if (transfer->both_ways) time_stream(*transfer, share_of(match.receiver, match.sender), one);
    return seconds;
  }

  Fabric fabric_;
  double clock_ = 0;        // of the flapping
  std::vector<int> flows_;  // through each leaf's uplinks
};

}  // namespace fabric_diag
