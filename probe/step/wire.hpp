// Messages between the controller and the agents, on the standard streams of the probe's step.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/fields.hpp"

namespace fabric_diag {

// From an agent.
enum class Topic {
  Arrived,   // the node's name
  Snapshot,  // from each node's first task, as are the next three
  Topology,
  Profile,
  Counters,  // after the first, only what differs from that
  RankSaid,  // a line of mpi/protocol.hpp
  RankPrinted,
  RankExited,  // the exit status
  RankKilled,  // the signal
  CannotRun,   // why this node cannot start the probe
  Watch,       // from an inspector
  LacksProbe,  // the compiled one is not on this node
  RankWaits,   // a RankRecord with only its wait and connections
  Listening,   // these two answer the orders of a ReachTest
  Reached,
  Beacon,  // its port
  Heard,   // how many of the streams to it
  Outage,
  Far,     // its rank could not be bound near the adapter
  Series,  // from an inspector
  Hello,   // from a node's watcher, as are the rest
  Clock,
  Sample,
  Departure,
  Goodbye,
};
FD_NAMES(Topic, "arrived", "snapshot", "topology", "profile", "counters", "said", "printed",
         "exited", "killed", "cannot-run", "watch", "lacks-probe", "waits", "listening", "reached",
         "beacon", "heard", "outage", "far", "series", "hello", "clock", "sample", "departure",
         "goodbye")

// To the agents, which pass any other line on to their ranks.
namespace ask {
inline constexpr const char* kTopology = "topology";  // followed by the task that is to answer
inline constexpr const char* kProfile = "profile";    // followed by the task, and its seconds
inline constexpr const char* kCounters = "counters";
inline constexpr const char* kStack = "stack";      // followed by the task, unless it is for all
inline constexpr const char* kListen = "listen";    // followed by the tasks that are to
inline constexpr const char* kCall = "call";        // followed by where they listen
inline constexpr const char* kBeacons = "beacons";  // followed by where each is to shine
inline constexpr const char* kUnanswered = "unanswered";  // followed by the seconds to look back
inline constexpr const char* kProbe = "probe";            // followed by the compiled program
// To the nodes' watchers.
inline constexpr const char* kSample = "sample";
inline constexpr const char* kLook = "look";
}  // namespace ask

struct Message {
  int task = 0;
  Topic topic = Topic::Arrived;
  std::string body;
};

// Slurm keeps tasks' lines apart only up to 1024 bytes, so a long message becomes several.
std::string to_wire(const Message& message);

class WireReader {
 public:
  // The message that this line completes. A line that no agent wrote is added to `stray`.
  std::optional<Message> take(std::string_view line, std::string& stray);

 private:
  std::map<int, std::string> unfinished_;
};

// Removes the first whole line from `buffer`.
std::optional<std::string> take_line(std::string& buffer);

}  // namespace fabric_diag
