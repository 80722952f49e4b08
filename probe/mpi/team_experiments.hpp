// What the ranks of many nodes can do together. Each has a file of its name here.
#pragma once

#include <tuple>
#include <variant>
#include <vector>

namespace fabric_diag {

// Ranks are dealt to the nodes in turn, so a few numbers name those of any nodes.
struct Team {
  struct Span {
    int first = 0;
    int count = 0;

    auto fields() { return std::tie(first, count); }
  };
  int nodes = 1;  // in the world; each has a place, which is its first rank
  int ranks = 0;  // later ones stay out
  std::vector<Span> places = {};

  auto fields() { return std::tie(nodes, ranks, places); }

  // Node by node, as applications number them.
  std::vector<int> members() const {
    std::vector<int> all;
    for (const Span& span : places) {
      for (int place = span.first; place < span.first + span.count; ++place) {
        for (int rank = place; rank < ranks; rank += nodes) all.push_back(rank);
      }
    }
    return all;
  }
};

namespace experiment {

// Only makes the team's communicator, which takes the library's own collectives.
struct Meeting {
  static auto fields() { return std::tie(); }
};

// The reading's latency is the time of one call, and `corrupt` a wrong result on any rank.
struct Collective {
  enum class Call { Barrier, Allreduce, Alltoall };
  Call call = Call::Barrier;
  int bytes = 0;  // of an alltoall, for each peer
  // In place of the library's call, its simplest algorithm's messages, which compute nothing.
  bool is_plain = false;

  auto fields() { return std::tie(call, bytes, is_plain); }
};

// No messages. The latency is the time of a fixed piece of arithmetic, and the bandwidth is
// memory's.
struct Work {
  static auto fields() { return std::tie(); }
};

// A fifth of the ranks report the 99th percentile of their latency, while the rest make traffic.
struct Load {
  enum class Traffic { None, AllToAll, Incast };
  Traffic traffic = Traffic::None;
  int bytes = 0;  // that a rank sends at once, to all its peers together

  auto fields() { return std::tie(traffic, bytes); }
};

// The first rank of each of the team's nodes gives one reading. No rank can leave a collective, so
// the controller keeps the time.
struct Together {
  using Task = std::variant<Meeting, Collective, Work, Load>;
  Task task;
  double seconds = 0;
  Team team;

  auto fields() { return std::tie(task, seconds, team); }
  double duration() const { return seconds; }
};

}  // namespace experiment
}  // namespace fabric_diag
