// Where the nodes' watchers call the step's: a TCP port beside srun's own, reached the same way.
// Only who can read the job's private folder has the password.
#pragma once

#include <map>

#include "model/timeline.hpp"
#include "step/wire.hpp"
#include "support/deadline.hpp"
#include "support/descriptor.hpp"

namespace fabric_diag {

class WatchHub {
 public:
  struct Event {
    std::size_t node;
    std::optional<Message> message;  // empty: the connection has ended
  };

  // `port_range` is Slurm's SrunPortRange, or "". Throws if it cannot listen.
  WatchHub(const std::vector<std::string>& nodes, const std::string& port_range);

  // With the host, the port and the password.
  const WatchContact& contact() const { return contact_; }

  // Becomes readable when there is something for take().
  int descriptor() const { return events_.get(); }
  std::vector<Event> take();

  bool is_connected(std::size_t node) const { return lines_of_nodes_.at(node) >= 0; }
  // Never blocks.
  void tell_all(const std::string& order) const;
  // Not even the node's kernel has answered.
  bool is_unacknowledged(std::size_t node) const;

  // Callers that are no node, and wait until the timeline has been saved.
  bool has_visitors() const { return !visitors_.empty(); }
  void dismiss_visitors() { visitors_.clear(); }
  void drop_strangers();

 private:
  struct Line {
    Descriptor socket;
    Deadline introduction;
    std::optional<std::size_t> node = {};
    std::string unread = {};
    WireReader reader = {};
  };

  void accept_callers();
  // False if the line is to be closed.
  bool read_line(Line& line, std::vector<Event>& events);
  bool admit(Line& line, const std::string& greeting);

  std::map<std::string, std::size_t> newcomers_;  // by name
  std::vector<int> lines_of_nodes_;
  WatchContact contact_;
  Descriptor listener_;
  Descriptor events_;
  std::map<int, Line> lines_;  // by descriptor
  std::vector<Descriptor> visitors_;
};

// Calls a hub from a node, or with no node's name as a visitor. Not open if that fails.
Descriptor call_hub(const std::string& address, const WatchContact& contact,
                    const std::string& node, Deadline deadline);

}  // namespace fabric_diag
