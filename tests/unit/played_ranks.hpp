#pragma once

#include <map>

#include "diagnose/timings.hpp"
#include "measure/pairs/pair_probe.hpp"

namespace fabric_diag {

// Ranks that a test plays, one wave of matches at a time.
class PlayedRanks : public Ranks {
 public:
  struct Meeting {
    Match match;
    Reading sender = {};
    Reading receiver = {};
  };
  using Wave = std::vector<Meeting>;

  explicit PlayedRanks(std::size_t count) : count_(count) {}

  std::vector<std::optional<Reply>> exchange(Order order, Deadline /*deadline*/) override {
    ++orders;
    const double start = now();
    std::map<int, Wave> waves;
    for (const Match& match : order.schedule.matches())
      waves[order.schedule.wave_of(match)].push_back({match});
    std::vector<std::optional<Reply>> replies(count_, Reply{});
    int turn = -1;
    for (auto& [number, wave] : waves) {
      turns += std::exchange(turn, wave[0].match.turn) == wave[0].match.turn ? 0 : 1;
      const int started_ms = static_cast<int>(1e3 * (now() - start));
      play(order, wave);
      for (Meeting& meeting : wave) {
        meeting.sender.started_ms = meeting.receiver.started_ms = started_ms;
        replies[meeting.match.sender]->readings.push_back(meeting.sender);
        replies[meeting.match.receiver]->readings.push_back(meeting.receiver);
      }
    }
    for (std::size_t rank = 0; rank < count_; ++rank) {
      if (is_lost(static_cast<int>(rank))) replies[rank].reset();
    }
    return replies;
  }
  bool is_lost(int /*rank*/) const override { return false; }
  bool usable() const override { return turns < most_turns; }
  std::vector<Outage> take_outages() override { return std::exchange(outages, {}); }

  int orders = 0;
  int turns = 0;
  int most_turns = 1 << 30;
  std::vector<Outage> outages;

 protected:
  // Readings begin as complete.
  virtual void play(const Order& order, Wave& wave) = 0;
  virtual double now() const { return monotonic_seconds(); }

 private:
  std::size_t count_;
};

// The probe, on such ranks.
struct PlayedProbe {
  PlayedProbe(Ranks& ranks, const std::vector<Endpoint>& placement)
      : controller(ranks, placement),
        probe(controller, form_lanes(placement), {}, [](const std::string&) {}) {}

  TimingJudgement run(double seconds = 3600) {
    probe.measure(Deadline::in(seconds));
    return judge_timings(probe.table(), {});
  }

  Controller controller;
  PairProbe probe;
};

}  // namespace fabric_diag
