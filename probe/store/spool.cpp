#include "store/spool.hpp"

#include <fmt/core.h>

#include <mutex>
#include <random>

#include "store/codec.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace fabric_diag {
namespace {

// A forged record can then cost no more than a true one, and name nothing that breaks a list.
class RecordCheck {
 public:
  void check(const SiteRecord& record) {
    require(record.time > 0 && !record.job.empty(), "it has no time or job");
    texts({record.job, record.step, record.mpi_family, record.mpi_version, record.transport});
    require(record.modules.size() <= kMostRecordedModules, "it has too many modules");
    for (const std::string& module : record.modules) name(module);
    require(!record.groups.empty(), "it has no node");
    for (const NodesAlike& group : record.groups) check(group);
    for (const auto& [leaf, nodes] : record.leaves) {
      name(leaf);
      hosts(nodes, mentions_);
    }
    add(parts_, record.cables.size());
    for (const auto& [cable, MBps] : record.cables) {
      name(cable);
      figure(MBps);
    }
    require(record.findings.size() <= kMostRecordedFindings, "it has too many findings");
    for (const RecordedFinding& finding : record.findings) check(finding);
    add(mentions_, record.rulings.size());
    for (const RecordedRuling& ruling : record.rulings) {
      texts({ruling.node, ruling.finding, ruling.summary});
      device(ruling.device);
    }
  }

 private:
  static void require(bool holds, const char* otherwise) {
    if (!holds) throw std::runtime_error(otherwise);
  }
  static void add(std::size_t& total, std::size_t count) {
    total += count;
    require(total <= kMostRecordedParts, "it names too many parts");
  }
  static void texts(std::initializer_list<std::string_view> all) {
    for (const std::string_view text : all) {
      require(text.size() <= kLongestRecordedText && text.find('\0') == std::string_view::npos,
              "a text is too long, or holds a NUL");
    }
  }
  static void name(const std::string& text) {
    require(!text.empty(), "a name is empty");
    texts({text});
  }
  static void figure(double MBps) { require(MBps >= 0 && MBps < 1e9, "a figure is out of range"); }

  // It may end up in the suspect list.
  static void device(const std::string& text) {
    texts({text});
    require(std::all_of(text.begin(), text.end(),
                        [](char c) { return c == ':' || c == '@' || can_be_in_node_name(c); }),
            "a device's name is malformed");
  }

  static std::size_t hosts(const std::string& list, std::size_t& total) {
    add(total, count_hosts(list));
    const std::vector<std::string> names = expand_hosts(list);
    require(std::all_of(names.begin(), names.end(), can_be_node_name),
            "a node's name is malformed");
    return names.size();
  }

  void check(const NodesAlike& group) {
    const std::size_t nodes = hosts(group.nodes, parts_);
    require(nodes > 0, "a group has no node");
    const auto column = [&](const auto& values) {
      require(values.empty() || values.size() == nodes, "a list does not fit its nodes");
    };
    const auto figures = [&](const std::vector<double>& values) {
      column(values);
      for (const double MBps : values) figure(MBps);
    };
    texts({group.hardware, group.kernel});
    figures(group.MBps);
    for (const LikeAdapters& adapter : group.adapters) {
      constexpr std::size_t kMostCounters = 64;
      constexpr std::size_t kMostAdapters = 256;
      require(group.adapters.size() <= kMostAdapters, "a node has too many adapters");
      add(parts_, nodes);
      name(adapter.name);
      device(adapter.name);
      texts({adapter.model, adapter.firmware});
      figures(adapter.MBps);
      column(adapter.guids);
      for (const std::string& guid : adapter.guids) texts({guid});
      require(adapter.errors.size() <= kMostCounters, "an adapter has too many counters");
      for (const auto& [counter, counts] : adapter.errors) {
        name(counter);
        column(counts);
      }
    }
  }

  void check(const RecordedFinding& finding) {
    texts({finding.id, finding.summary});
    device(finding.device);
    const std::size_t nodes = hosts(finding.nodes, mentions_);
    require(nodes == 2 || finding.accused < Accused::ThePair, "a pair is not of two nodes");
    add(mentions_, finding.cables.size());
    for (const std::string& cable : finding.cables) name(cable);
    settings_ += std::max<std::size_t>(finding.settings.size(), 1);
    require(settings_ <= kMostRecordedSettings * kMostRecordedFindings,
            "it names too many settings");
    for (const std::string& setting : finding.settings) name(setting);
  }

  std::size_t parts_ = 0;
  std::size_t mentions_ = 0;
  std::size_t settings_ = 0;
};

struct LeftRecord {
  std::string content;  // as it would be without the time of writing
  Path file;
};

}  // namespace

std::string record_file_name(const SiteRecord& record) {
  static std::random_device chance;
  return fmt::format("{:016}-{:08x}{:08x}.json", record.written_us, chance(), chance());
}

void leave_record(const std::string& spool, const std::function<SiteRecord()>& make_record,
                  double seconds) {
  static std::mutex turn;
  static std::map<std::string, LeftRecord> left_by_step;
  static bool is_slow = false;
  if (!starts_with(spool, "/")) return;
  try {
    SiteRecord record = make_record();
    const std::lock_guard<std::mutex> lock(turn);
    LeftRecord& left = left_by_step[fmt::format("{} {} {}", spool, record.job, record.step)];
    record.written_us = 0;
    std::string content = encode(record);
    if (content == left.content) return;
    record.written_us = std::chrono::duration_cast<std::chrono::microseconds>(
                            std::chrono::system_clock::now().time_since_epoch())
                            .count();
    // A new name each time: `history` may be about to remove the earlier file.
    const Path file = Path(spool) / record_file_name(record);
    const auto write = [text = encode(record), file, earlier = left.file] {
      write_atomically(file, text, 0600);
      if (!earlier.empty()) ::unlink(earlier.c_str());
    };
    is_slow = !ends_in_own_process(write, is_slow ? 0 : seconds);
    left = {std::move(content), file};
  } catch (const std::exception&) {  // the site's trouble is not the job's
  }
}

SiteRecord parse_record(std::string_view text) {
  auto record = decode<SiteRecord>(text, "the record");
  try {
    RecordCheck().check(record);
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(error.what());
  }
  return record;
}

}  // namespace fabric_diag
