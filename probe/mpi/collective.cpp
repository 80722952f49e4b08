#include "calls.hpp"
#include "preemption.hpp"
#include "teammates.hpp"

namespace fabric_diag {
namespace {

class CollectiveRun {
 public:
  using Call = experiment::Collective::Call;

  CollectiveRun(const experiment::Collective& collective, const Teammates& team)
      : collective_(collective),
        team_(team),
        count_(collective.bytes / static_cast<int>(sizeof(unsigned))),
        sent_(static_cast<std::size_t>(count_) * (is(Call::Alltoall) ? team.size() : 1)),
        received_(sent_.size()) {
    for (unsigned place = 0; place < sent_.size(); ++place)
      sent_[place] = of_rank(team.rank()) + of_place(place);
  }

  // As the OSU benchmarks time it: each call alone, after a barrier.
  double mean_seconds(int calls) {
    double seconds = 0;
    for (int call = 0; call < calls; ++call) {
      meet();
      const double before = now_seconds();
      make_call();
      seconds += now_seconds() - before;
    }
    return seconds / calls;
  }

  // Of the last call, whose results it wipes.
  bool was_right() {
    unsigned of_all_ranks = 0;
    for (int rank = 0; rank < team_.size(); ++rank) of_all_ranks += of_rank(rank);
    bool is_right = true;
    for (unsigned place = 0; place < received_.size() && !collective_.is_plain; ++place) {
      const unsigned due =
          is(Call::Allreduce)
              ? of_all_ranks + of_place(place) * team_.size()
              : of_rank(place / count_) + of_place(team_.rank() * count_ + place % count_);
      is_right = is_right && received_[place] == due;
    }
    std::fill(received_.begin(), received_.end(), 0);
    return is_right;
  }

 private:
  bool is(Call call) const { return collective_.call == call; }
  // Small enough that no sum overflows, where some libraries' vector code saturates.
  static unsigned of_rank(unsigned rank) { return 1 + rank * 7919 % 8191; }
  static unsigned of_place(unsigned place) { return place % 8179; }

  void meet() const {
    if (collective_.is_plain) return team_.disseminate(nullptr, nullptr, 0);
    require(MPI_Barrier(team_.communicator()));
  }

  void make_call() {
    if (is(Call::Barrier)) return meet();
    if (collective_.is_plain) {
      // Bruck's alltoall passes half of the data on in each round.
      const std::size_t bytes = sizeof(unsigned) * sent_.size() / (is(Call::Alltoall) ? 2 : 1);
      return team_.disseminate(sent_.data(), received_.data(), static_cast<int>(bytes));
    }
    require(is(Call::Allreduce) ? MPI_Allreduce(sent_.data(), received_.data(), count_,
                                                MPI_UNSIGNED, MPI_SUM, team_.communicator())
                                : MPI_Alltoall(sent_.data(), count_, MPI_UNSIGNED, received_.data(),
                                               count_, MPI_UNSIGNED, team_.communicator()));
  }

  const experiment::Collective& collective_;
  const Teammates& team_;
  int count_;
  std::vector<unsigned> sent_;
  std::vector<unsigned> received_;
};

}  // namespace

void perform(const experiment::Collective& collective, double seconds, const Teammates& team,
             Reading& reading) {
  constexpr std::size_t kBlocks = 5;
  constexpr double kMostCallsInBlock = 1e4;
  CollectiveRun run(collective, team);
  run.mean_seconds(1);  // sets up the connections
  bool is_right = run.was_right();

  // All ranks must make the same calls, so they go by the slowest one's clock.
  const PreemptionWatch watch;
  const double start = now_seconds();
  std::vector<double> means{run.mean_seconds(1)};
  double spent = team.largest(now_seconds() - start);
  const int calls = static_cast<int>(std::clamp(seconds / kBlocks / spent, 1.0, kMostCallsInBlock));
  if (calls > 1) means.clear();
  while (means.empty() || (means.size() < kBlocks && spent < 4 * seconds)) {
    means.push_back(run.mean_seconds(calls));
    spent = team.largest(now_seconds() - start);
  }
  reading.pings_preempted_percent = watch.queued_percent();
  const auto median = means.begin() + (means.size() - 1) / 2;
  std::nth_element(means.begin(), median, means.end());
  reading.latency_us = 1e6 * *median;
  is_right = run.was_right() && is_right;
  reading.corrupt = team.largest(is_right ? 0 : 1) > 0;
}

}  // namespace fabric_diag
