// A probe of a few nodes is over between two outages of a link that comes and goes. So from before
// MPI_Init, each node's agent sends the next a datagram fifty times a second. What is lost or late
// only raises a suspicion, which the ranks then look into.
#pragma once

#include <netinet/in.h>

#include <map>
#include <optional>

#include "model/snapshot.hpp"
#include "step/ranks.hpp"
#include "step/wire.hpp"
#include "support/deadline.hpp"
#include "support/files.hpp"

namespace fabric_diag {

// The controller's side.
class BeaconRing {
 public:
  // Without this call there are none.
  void expect(std::size_t nodes) { nodes_ = nodes; }
  // A node's beacon is ready on this port. After the last, returns the order for all.
  std::optional<std::string> join(int task, const NodeSnapshot& node, int port);
  void note_heard(int task, std::size_t streams);
  void note_outage(int task);

  // Monotonic. Empty unless every node has heard the one before, on the links that MPI will take.
  std::optional<double> watching_since() const;
  std::vector<Outage> take_outages() { return std::exchange(outages_, {}); }

 private:
  struct Post {
    std::string host;
    int port = 0;
    std::map<std::string, std::string> addresses;  // by interface
    std::vector<std::string> ways_of_mpi;          // interfaces
    std::size_t streams = 0;
    std::size_t streams_heard = 0;
  };

  std::size_t nodes_ = 0;
  std::map<int, Post> posts_;  // by task
  std::optional<double> lit_at_;
  std::vector<Outage> outages_;
};

// A node's side.
class Beacon {
 public:
  static constexpr double kIntervalSeconds = 0.02;

  // Returns its port, or 0.
  int open();
  // With the line that ask::kBeacons begins.
  void aim(const std::string& line, int task);
  bool is_lit() const { return socket_ && !end_.passed(); }
  struct News {
    std::size_t streams_heard = 0;  // 0 unless there are more than before
    bool has_outage = false;        // only the first
  };
  // Sends what is due, and reads what has come.
  News tend();

 private:
  struct Stream {
    std::uint32_t next = 0;
    std::optional<double> least_transit_seconds;
    std::optional<double> most_transit_seconds;
  };

  void send_flashes();
  bool receive_flashes();

  Descriptor socket_;
  std::vector<sockaddr_in> targets_;
  std::uint32_t sent_ = 0;
  Deadline due_ = Deadline::in(0);
  Deadline end_ = Deadline::in(0);
  std::map<std::uint32_t, Stream> heard_;
  bool has_reported_ = false;
};

}  // namespace fabric_diag
