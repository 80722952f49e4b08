#include "history/intake.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstring>
#include <random>

#include "history/allowances.hpp"
#include "history/reading.hpp"
#include "store/codec.hpp"
#include "store/spool.hpp"
#include "support/text.hpp"

namespace fabric_diag::history {
namespace {

constexpr std::size_t kRecordsPerTransaction = 20'000;
constexpr std::size_t kPartsPerTransaction = 300'000;  // which are held in memory
constexpr const char* kKeeperFile = ".keeper";
constexpr Time kWritingSeconds = 3600;
constexpr Time kSetAsideSeconds = 30 * kDay;

// Users own what is in it, and may change that at any time. So each entry is opened once, without
// following or waiting, and judged by its descriptor.
class Spool {
 public:
  Spool(const Path& folder, Time now)
      : folder_(folder),
        now_(now),
        fd_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    if (!fd_) throw_errno("read", folder);
    open_side_folder();
  }

  Intake take_into(Database& database) {
    claim_for(database);
    const std::vector<std::string> names = list_folder(folder_);
    Allowances allowances(database, now_);
    for (auto next = names.begin(); next != names.end();) {
      std::vector<const std::string*> entered;
      Transaction transaction(database, Transaction::Writing);
      Ledger ledger(database);
      while (next != names.end() && entered.size() < kRecordsPerTransaction &&
             ledger.size() < kPartsPerTransaction) {
        if (*next != kSetAsideFolder && enter(*next, ledger, allowances)) entered.push_back(&*next);
        ++next;
      }
      ledger.close();
      transaction.commit();
      for (const std::string* name : entered) {
        // Its owner may have removed it, or put a folder in its place.
        if (::unlinkat(fd_.get(), name->c_str(), 0) != 0 && errno != ENOENT && errno != EISDIR)
          throw_errno("remove a record from", folder_);
      }
    }
    tidy_side_folder();
    intake_.time = now_;
    return intake_;
  }

 private:
  static std::string random_word() { return fmt::format("{:08x}", std::random_device()()); }

  void open_side_folder() {
    constexpr int kAttempts = 8;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      if (::mkdirat(fd_.get(), kSetAsideFolder, 0700) != 0 && errno != EEXIST) break;
      side_ = Descriptor(
          ::openat(fd_.get(), kSetAsideFolder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
      struct stat status {};
      if (side_ && ::fstat(side_.get(), &status) == 0 && status.st_uid == ::geteuid()) return;
      // A user has taken the name. Under another, it is one more bad entry.
      if (::renameat(fd_.get(), kSetAsideFolder, fd_.get(), random_word().c_str()) != 0) break;
    }
    throw_errno("make", folder_ / kSetAsideFolder);
  }

  // On any other machine, the same command would start a second history and take this one's
  // records.
  void claim_for(Database& database) const {
    std::array<char, HOST_NAME_MAX + 1> here{};
    ::gethostname(here.data(), HOST_NAME_MAX);
    const Path file = folder_ / kSetAsideFolder / kKeeperFile;
    const std::string keeper = read_attribute(file);
    if (keeper == here.data()) return;
    if (!keeper.empty() && database.number("SELECT count(*) FROM parts") == 0) {
      throw std::runtime_error(fmt::format(
          "the history is kept on {}, so no record is taken here; to start anew, remove {}", keeper,
          file.string()));
    }
    write_atomically(file, here.data(), 0600);
  }

  bool set_aside(const std::string& name, const char* cause, uid_t owner) {
    const std::string aside = fmt::format("{}.{}.{}{}", cause, owner, random_word(), random_word());
    if (::renameat(fd_.get(), name.c_str(), side_.get(), aside.c_str()) == 0) {
      ++intake_.set_aside;
    } else if (errno != ENOENT) {
      leave(fmt::format("it cannot be set aside: {}", std::strerror(errno)));
    }
    return false;
  }

  bool leave(std::string why) {
    ++intake_.left;
    intake_.why_left = std::move(why);
    return false;
  }

  static const char* flaw_of(const struct stat& status) {
    if (S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1)) return "link";
    if (!S_ISREG(status.st_mode)) return "no-file";
    if (static_cast<std::uint64_t>(status.st_size) > kLargestRecordBytes) return "too-large";
    // Its owner need not be its author.
    return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "writable-by-others" : nullptr;
  }

  // True if its record is in the database now.
  bool enter(const std::string& name, Ledger& ledger, Allowances& allowances) {
    struct stat status {};
    if (::fstatat(fd_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
      return errno != ENOENT && leave(std::strerror(errno));
    if (const char* const flaw = flaw_of(status)) return set_aside(name, flaw, status.st_uid);
    if (starts_with(name, ".") && ends_with(name, ".partial"))
      return now_ - status.st_ctime > kWritingSeconds &&
             set_aside(name, "unfinished", status.st_uid);

    const Descriptor file(::openat(fd_.get(), name.c_str(),
                                   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!file || ::fstat(file.get(), &status) != 0)
      return errno != ENOENT && leave(std::strerror(errno));
    if (const char* const flaw = flaw_of(status)) return set_aside(name, flaw, status.st_uid);
    if (allowances.is_spent(status.st_uid))
      return leave(fmt::format("user {} has named too many parts for one day", status.st_uid));
    std::string text(status.st_size, '\0');
    if (::read(file.get(), text.data(), text.size()) != status.st_size)
      return leave("it could not be read to its end");

    SiteRecord record;
    try {
      record = parse_record(text);
    } catch (const NewerFormat&) {
      return leave("a newer fabric-diag wrote it");
    } catch (const std::runtime_error&) {
      return set_aside(name, "malformed", status.st_uid);
    }
    if (ledger.has_named_too_many(status.st_uid))
      return set_aside(name, "too-many-names", status.st_uid);
    allowances.charge(status.st_uid, record);
    if (enter_record(ledger, record, status.st_uid, now_)) ++intake_.taken;
    return true;
  }

  // A folder with something in it stays: its owner could lead a removal out of it.
  void tidy_side_folder() {
    for (const std::string& name : list_folder(folder_ / kSetAsideFolder)) {
      struct stat status {};
      if (name == kKeeperFile ||
          ::fstatat(side_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
        continue;
      if (now_ - status.st_ctime < kSetAsideSeconds ||
          ::unlinkat(side_.get(), name.c_str(), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) != 0) {
        ++intake_.set_aside_in_all;
      }
    }
  }

  Path folder_;
  Time now_;
  Descriptor fd_;
  Descriptor side_;
  Intake intake_;
};

}  // namespace

// This also keeps a mistaken /tmp from being set aside.
std::string objection_to_spool(const Path& spool) {
  struct stat status {};
  if (::stat(spool.c_str(), &status) != 0) throw_errno("look at the spool", spool);
  if (S_ISDIR(status.st_mode) && (status.st_mode & (S_ISVTX | S_IROTH)) == S_ISVTX) return "";
  return fmt::format("the spool {} must be a folder of its own with mode 1733, and has mode {:o}",
                     spool.string(), status.st_mode & 07777);
}

Intake take_in(const Path& spool, Database& database, Time now) {
  if (const std::string objection = objection_to_spool(spool); !objection.empty())
    throw std::runtime_error(objection);
  return Spool(spool, now).take_into(database);
}

}  // namespace fabric_diag::history
