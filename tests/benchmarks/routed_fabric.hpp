// A job on some of a mapped subnet's nodes, whose streams share the cables of its routes.
#pragma once

#include "diagnose/subnet/wiring.hpp"
#include "simulated_fabric.hpp"

namespace fabric_diag {

class RoutedFabric : public TimedRanks {
 public:
  // `job` has the endpoints and their wiring.
  RoutedFabric(const TimingTable& job, const Noise& noise, unsigned seed)
      : TimedRanks(job.endpoints.size(), noise, seed),
        node_shares(job.endpoints.size(), 1),
        cable_shares(job.wiring.cables.size(), 1),
        wiring_(job.wiring),
        routes_(job.wiring) {}

  // Of normal speed, both ways.
  std::vector<double> node_shares;
  std::vector<double> cable_shares;

 private:
  void play(const Order& order, Wave& wave) override {
    double late = 0;
    for (Meeting& meeting : wave) late = std::max(late, lateness(order, meeting));
    pass_time(duration_of(order.experiment) + late);
    const auto* transfer = std::get_if<experiment::Transfer>(&order.experiment);
    if (transfer == nullptr) return;
    for (auto& [match, sender, receiver] : wave)
      sender.latency_us =
          time_pings(wiring_.leaves[match.sender] != wiring_.leaves[match.receiver]);
    stream(*transfer, wave, false);
    if (transfer->both_ways) stream(*transfer, wave, true);
  }

  void stream(const experiment::Transfer& transfer, Wave& wave, bool is_back) {
    const auto along = [&](const Match& match, auto visit) {
      routes_.along(is_back ? match.receiver : match.sender,
                    is_back ? match.sender : match.receiver, visit);
    };
    std::vector<int> load(routes_.lane_count());
    for (const Meeting& meeting : wave)
      along(meeting.match, [&](std::uint32_t lane) { ++load[lane]; });
    for (auto& [match, sender, receiver] : wave) {
      double share = std::min(node_shares[match.sender], node_shares[match.receiver]);
      along(match, [&](std::uint32_t lane) {
        share = std::min(share, cable_shares[lane / 2] / load[lane]);
      });
      if (sender.progress == Progress::Complete)
        time_stream(transfer, share, is_back ? sender : receiver);
    }
  }

  const Wiring& wiring_;
  CableRoutes routes_;
};

}  // namespace fabric_diag
