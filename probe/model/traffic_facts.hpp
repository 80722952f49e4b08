// What timings show of the part that a finding blames. Its words are made from these.
#pragma once

#include "model/timings.hpp"

namespace fabric_diag {

enum class Symptom { LowBandwidth, HighLatency, NoContact, Corruption, Stalls };
FD_NAMES(Symptom, "low-bandwidth", "high-latency", "no-contact", "corruption", "stalls")

enum class Culprit { Switch, Node, Pair, Cable };
FD_NAMES(Culprit, "switch", "node", "pair", "cable")

// For a pair, Sending means from the first of the finding's nodes to the second.
enum class Direction { Sending, Receiving, Both };
FD_NAMES(Direction, "sending", "receiving", "both")

// Where a normal bandwidth comes from.
enum class Standard : std::uint8_t { Peers, OtherWay, OtherKinds, Site, OtherWays };
FD_NAMES(Standard, "peers", "other-way", "other-kinds", "site", "other-ways")

// How the pairs that a cable slows are spread over all that could cross it.
enum class Routing { ByDestination, ByConnection };
FD_NAMES(Routing, "by-destination", "by-connection")

struct NamedCable {
  std::string from_switch;
  int from_port = 0;
  std::string from_guid;
  std::string to_switch;
  int to_port = 0;
  std::string to_guid;
  FD_FIELDS(from_switch, from_port, from_guid, to_switch, to_port, to_guid)
};

struct CableFacts {
  std::vector<NamedCable> links;  // all that fit; none without a map
  Routing routing = Routing::ByDestination;
  std::vector<std::string> trace;  // the sender and the receiver of a pair that crosses it
  // If it may as well belong to the switch of these nodes or, with a map, be this node's own.
  std::vector<std::string> rival_nodes;
  FD_FIELDS(links, routing, trace, rival_nodes)
};

struct TrafficFacts {
  Symptom symptom = Symptom::LowBandwidth;
  Culprit culprit = Culprit::Pair;
  Direction direction = Direction::Both;
  UnitShape unit = UnitShape::None;  // that stands for the switch, or that the pair lies in
  std::uint64_t pairs = 0;
  std::uint64_t nodes_compared = 0;
  float measured = 0;  // MB/s or microseconds, as is `normal`
  float normal = 0;
  Standard standard = Standard::Peers;
  int retests = 0;
  bool is_confirmed = false;
  bool is_one_timing = false;
  bool may_be_an_end = false;  // of a pair
  bool is_other_way_measured = false;
  bool do_small_messages_pass = false;
  Heartbeat heartbeats;  // all together
  CableFacts cable;
  FD_FIELDS(symptom, culprit, direction, unit, pairs, nodes_compared, measured, normal, standard,
            retests, is_confirmed, is_one_timing, may_be_an_end, is_other_way_measured,
            do_small_messages_pass, heartbeats, cable)
};

}  // namespace fabric_diag
