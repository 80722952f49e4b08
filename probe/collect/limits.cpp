#include "collect/limits.hpp"

#include <sys/resource.h>

#include "support/text.hpp"

namespace fabric_diag {
namespace {

std::optional<std::uint64_t> unless_unlimited(std::uint64_t value) {
  return value == RLIM_INFINITY ? std::nullopt : std::optional(value);
}

}  // namespace

Limit limit_after_slurm(Limit inherited, std::string_view requested) {
  Limit limit = inherited;
  limit.origin = LimitOrigin::Slurmd;
  // With --propagate, Slurm tries the value as it is instead of capping it.
  const bool exactly = starts_with(requested, "U");
  const auto wanted = parse_unsigned(requested.substr(exactly ? 1 : 0));
  if (!wanted) return limit;
  if (!limit.hard || *wanted < *limit.hard) {
    limit.soft = unless_unlimited(*wanted);
    limit.origin = LimitOrigin::SubmittingShell;
  } else if (!exactly || *wanted == *limit.hard) {
    limit.soft = limit.hard;
  }
  return limit;
}

Limits read_limits(const Variables& environment, bool pending) {
  const auto read = [&](auto resource, const std::string& name) {
    rlimit now{RLIM_INFINITY, RLIM_INFINITY};
    ::getrlimit(resource, &now);
    const Limit limit{unless_unlimited(now.rlim_cur), unless_unlimited(now.rlim_max)};
    return pending ? limit_after_slurm(limit, value_of(environment, "SLURM_RLIMIT_" + name))
                   : limit;
  };
  return {read(RLIMIT_MEMLOCK, "MEMLOCK"), read(RLIMIT_NOFILE, "NOFILE"),
          read(RLIMIT_STACK, "STACK"), read(RLIMIT_NPROC, "NPROC"), read(RLIMIT_AS, "AS")};
}

}  // namespace fabric_diag
