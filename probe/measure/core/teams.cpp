#include "measure/core/teams.hpp"

#include <numeric>
#include <set>

#include "step/interruption.hpp"

namespace fabric_diag {
namespace {

std::vector<Team::Span> spans_of(const TeamNodes& places) {
  std::vector<Team::Span> spans;
  for (const int place : places) {
    if (spans.empty() || spans.back().first + spans.back().count != place)
      spans.push_back({place, 0});
    ++spans.back().count;
  }
  return spans;
}

}  // namespace

double TeamSample::mean_latency_us() const {
  double sum = 0;
  for (const Reading& reading : readings) sum += reading.latency_us;
  return readings.empty() ? 0 : sum / static_cast<double>(readings.size());
}

Teams::Teams(Controller& controller, Deadline deadline)
    : controller_(controller), deadline_(deadline) {
  std::set<std::string_view> hosts;
  while (nodes_ < ranks() && hosts.insert(node(nodes_).host).second) ++nodes_;
  int& count = ranks_in_turn_;
  while (count < ranks() && node(count).host == node(count % nodes_).host) ++count;
}

TeamNodes Teams::all() const {
  TeamNodes places(nodes_);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

TeamSample Teams::run(const experiment::Together::Task& task, double seconds,
                      const TeamNodes& places, int ranks, double slow_seconds) {
  if (!can_go_on()) return {};
  // The first call of a collective sets up all its connections.
  const double patience = 2 + 0.005 * ranks + slow_seconds / 2;
  const Order order{
      experiment::Together{task, seconds, {nodes_, ranks, spans_of(places)}}, patience, {}};
  const Deadline frozen = Deadline::in(order.longest_seconds());
  // An order that is cut short costs the ranks, so one that has begun may run a little over.
  const auto replies =
      controller_.ranks().exchange(order, deadline_.earlier_by(-std::min(0.5, 5 * seconds)));

  TeamSample sample{TeamStatus::Timed, {}};
  for (const int place : places) {
    if (!replies[place] || replies[place]->readings.empty()) continue;
    const Reading& reading = sample.readings.emplace_back(replies[place]->readings.front());
    if (reading.progress != Progress::Complete) {
      are_intact_ = false;
      return {TeamStatus::Fails, {}};
    }
    if (reading.corrupt) sample.status = TeamStatus::WrongResult;
  }
  if (sample.readings.size() == places.size()) return sample;

  are_intact_ = false;
  if (interrupted()) return {};
  bool has_loss = !controller_.usable();
  for (int rank = 0; rank < this->ranks(); ++rank) has_loss = has_loss || controller_.is_lost(rank);
  if (!has_loss) return {};
  return {frozen.passed() ? TeamStatus::Hangs : TeamStatus::Fails, {}};
}

}  // namespace fabric_diag
