#include "stream.hpp"

#include <cstring>
#include <random>

#include "own_gpu.hpp"
#include "rate.hpp"

namespace fabric_diag {
namespace {

// Three times a power of two keeps clear of the eager limits, where protocols change.
constexpr std::size_t kSmallestPiece = 12 << 10;
constexpr std::size_t kLargestPiece = kSmallestPiece << 7;
// Enough to keep a slow link busy while a rank is off its CPU. Of the largest, half as many do.
constexpr std::size_t kPiecesInFlight = 12;
constexpr std::size_t kMostBytesInFlight = kPiecesInFlight / 2 * kLargestPiece;
constexpr double kPieceSeconds = 0.9e-3;  // at most
constexpr std::size_t kArenaBytes = kMostBytesInFlight + 3 * kLargestPiece;
constexpr std::size_t kPatternStarts = 1021;
constexpr std::size_t kPatternStep = 64;
// On a slow link the stream runs on for this much, and until an opening burst, whose size varies by
// a third, cannot add more than a few percent.
constexpr double kFewestBytes = 300e3;
constexpr double kFewestBursts = 5.5;
constexpr double kMostWindows = 32;

// Each piece starts elsewhere in the pattern, so stale or swapped pieces do not pass the check.
std::size_t start_in_pattern(const Link& link, std::size_t piece) {
  return (static_cast<std::size_t>(link.serial()) * 97 + piece) % kPatternStarts * kPatternStep;
}

// How long a rank may look away, so that no more than `bytes` pass meanwhile. On a slow link
// polling would cost more CPU than the stream; on a fast one this is 0.
double nap_for(double bytes, const experiment::Transfer& transfer, const Arrival& last) {
  const double rate =
      std::max(1e6 * transfer.expected_MBps, last.bytes > 0 ? last.bytes / last.seconds : 0);
  return naps_at(rate / 1e6) ? std::min(bytes / rate, 1e-3) : 0;
}

// Decides the size of each piece, and when to stop, from the rate so far.
class Pace {
 public:
  explicit Pace(const experiment::Transfer& transfer) : transfer_(transfer) {}

  double asked_bytes() const { return asked_; }
  void arrived(const Arrival& arrival) { last_ = arrival; }

  // Pieces that queue for long would look like a stall, and outlast the stream's time.
  std::size_t pieces_in_flight() const {
    constexpr double kLongestQueueSeconds = 0.1;
    const double queue_bytes = transfer_.expected_MBps * 1e6 * kLongestQueueSeconds;
    return queue_bytes >= kPiecesInFlight * kSmallestPiece ? kPiecesInFlight : kPiecesInFlight / 2;
  }

  // 0: enough has been asked for.
  std::size_t next_piece() {
    const double window = transfer_.stream_seconds;
    const double seen = last_.bytes > 0 ? last_.bytes / last_.seconds : 0;
    const double seconds_asked = seen > 0 ? asked_ / seen : 0;
    // The first pieces are slow to come whatever the link, so they cannot end the stream.
    const double fewest = std::max(kFewestBytes, kFewestBursts * transfer_.burst_bytes);
    const bool enough = seconds_asked >= (asked_ < fewest ? kMostWindows : 1) * window;
    if (enough && last_.seconds >= window / 3) return 0;

    // A rate seen over few bytes may be a burst, so pieces stay small next to what has arrived.
    const double fitting = std::max(transfer_.expected_MBps * 1e6 * kPieceSeconds,
                                    std::min(seen * kPieceSeconds, last_.bytes / 4));
    const std::size_t bytes = piece_;
    if (piece_ < kLargestPiece && 2.0 * static_cast<double>(piece_) <= fitting) piece_ *= 2;
    asked_ += static_cast<double>(bytes);
    return bytes;
  }

 private:
  const experiment::Transfer& transfer_;
  Arrival last_;
  double asked_ = 0;
  std::size_t piece_ = kSmallestPiece;
};

}  // namespace

Streamer::Streamer() : pattern_((kLargestPiece + kPatternStarts * kPatternStep) / 8) {
  std::generate(pattern_.begin(), pattern_.end(), std::mt19937_64());
  source_ = reinterpret_cast<const char*>(pattern_.data());
  if (Gpu* const gpu = own_gpu()) {
    const std::size_t bytes = pattern_.size() * sizeof pattern_.front();
    char* const copy = gpu->allocate(bytes);
    gpu->write(copy, source_, bytes);
    // A write may return before it is done, and a read waits for it.
    gpu->read(pattern_.data(), copy, sizeof pattern_.front());
    source_ = copy;
  }
  take_new_arena();
}

// It stays untouched until something arrives.
void Streamer::take_new_arena() {
  Gpu* const gpu = own_gpu();
  arena_ = gpu != nullptr ? gpu->allocate(kArenaBytes)
                          : host_arenas_.emplace_back(new char[kArenaBytes]).get();
}

void Streamer::send(const Link& link, const experiment::Transfer& transfer) const {
  std::int32_t* const granted = lasting_word();
  std::vector<MPI_Request> sends;
  Arrival delivered;
  std::vector<std::size_t> sizes;
  for (double start = 0;;) {
    MPI_Request grant = link.start_receive(Purpose::Grant, granted, sizeof *granted);
    link.wait(grant, nap_for((sends.empty() ? 1 : 4) * kSmallestPiece, transfer, delivered));
    if (sends.empty()) start = now_seconds();
    if (*granted == 0) break;
    const std::size_t bytes = std::min(static_cast<std::size_t>(*granted), kLargestPiece);
    if (sends.size() > kPiecesInFlight) {
      // The receiver has all but the last few, so this returns at once and frees the request.
      const std::size_t oldest = sends.size() - kPiecesInFlight - 1;
      link.wait(sends[oldest]);
      delivered = {delivered.bytes + static_cast<double>(sizes[oldest]), now_seconds() - start};
    }
    sizes.push_back(bytes);
    sends.push_back(
        link.start_send(Purpose::Data, source_ + start_in_pattern(link, sends.size()), bytes));
  }
  for (MPI_Request& request : sends) link.wait(request);
}

void Streamer::receive(const Link& link, const experiment::Transfer& transfer, Reading& reading) {
  std::vector<Piece> pieces;
  try {
    reading.bandwidth_MBps = pull(link, transfer, pieces, reading) / 1e6;
    link.send_word(Purpose::Grant, 0);
  } catch (...) {
    give_up(pieces);
    throw;
  }
  reading.corrupt = !arrived_intact(link, pieces);
}

double Streamer::pull(const Link& link, const experiment::Transfer& transfer,
                      std::vector<Piece>& pieces, Reading& reading) {
  Pace pace(transfer);
  std::vector<Arrival> arrivals;
  std::size_t offset = 0;
  bool asking = true;
  double start = now_seconds();
  do {
    const Arrival last = arrivals.empty() ? Arrival() : arrivals.back();
    while (asking && pieces.size() - arrivals.size() < pace.pieces_in_flight() &&
           pace.asked_bytes() - last.bytes < kMostBytesInFlight) {
      const std::size_t bytes = pace.next_piece();
      asking = bytes > 0;
      if (!asking) break;
      if (offset + bytes > kArenaBytes) offset = 0;
      char* const place = arena_ + offset;
      offset += bytes;
      pieces.push_back({place, bytes, link.start_receive(Purpose::Data, place, bytes)});
      link.send_word(Purpose::Grant, static_cast<std::int32_t>(bytes));
    }
    Piece& oldest = pieces[arrivals.size()];
    const double pending = link.wait(oldest.request, nap_for(1.5 * kSmallestPiece, transfer, last));
    // The stream begins with its first byte, however late the sender was.
    if (arrivals.empty()) start = std::max(start, pending);
    arrivals.push_back({last.bytes + static_cast<double>(oldest.bytes), now_seconds() - start});
    reading.received_KiB += oldest.bytes / 1024;
    pace.arrived(arrivals.back());
    // A link that only trickles is measured by what has come so far.
    if (arrivals.back().seconds > link.patience_seconds()) asking = false;
  } while (asking || arrivals.size() < pieces.size());
  // A stream that had to run on for its bytes has few to outweigh the largest burst.
  const bool ran_on = arrivals.back().seconds > 1.5 * transfer.stream_seconds;
  const double rate = steady_rate(arrivals, (ran_on ? 1.25 : 1) * transfer.burst_bytes);
  // One that is a small part of the stream cannot mislead.
  const double burst = burst_bytes_of(arrivals, rate);
  if (burst > 0.01 * arrivals.back().bytes)
    reading.burst_KiB = static_cast<std::uint32_t>(burst / 1024);
  return rate;
}

// Comparing while the stream runs would slow a fast fabric, so this checks what the arena still
// holds: all of a slow stream, and the last twelve megabytes of a fast one.
bool Streamer::arrived_intact(const Link& link, const std::vector<Piece>& pieces) const {
  std::size_t checked = 0;
  std::vector<char> copy;
  for (std::size_t index = pieces.size(); index-- > 0;) {
    checked += pieces[index].bytes;
    if (checked > kArenaBytes - kLargestPiece) break;
    const char* arrived = pieces[index].place;
    if (const Gpu* const gpu = own_gpu()) {
      copy.resize(pieces[index].bytes);
      gpu->read(copy.data(), arrived, copy.size());
      arrived = copy.data();
    }
    const char* const sent =
        reinterpret_cast<const char*>(pattern_.data()) + start_in_pattern(link, index);
    if (std::memcmp(arrived, sent, pieces[index].bytes) != 0) return false;
  }
  return true;
}

// A receive that has begun cannot be cancelled, and its data may land at any later time.
void Streamer::give_up(std::vector<Piece>& pieces) {
  for (Piece& piece : pieces) {
    if (piece.request != MPI_REQUEST_NULL) MPI_Request_free(&piece.request);
  }
  take_new_arena();
}

}  // namespace fabric_diag
