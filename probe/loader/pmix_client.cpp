#include "loader/pmix_client.hpp"

#include <pmix.h>

#include <csignal>
#include <cstdio>

#include "support/descriptor.hpp"

namespace fabric_diag {
namespace {

constexpr int kFenceSeconds = 5;
// Only the fence has a time-out of its own, and a server may ignore it.
constexpr int kCallSeconds = kFenceSeconds + 1;

const char* volatile current_call = "";

void report_stalled_call(int /*signal*/) {
  write_all(STDERR_FILENO, current_call);
  write_all(STDERR_FILENO, " failed: no answer from the PMIx server\n");
  ::_exit(1);
}

// Filled in by hand: the header's macros call functions that older libraries lack.
pmix_info_t fence_timeout() {
  pmix_info_t info{};
  std::snprintf(info.key, sizeof info.key, "%s", PMIX_TIMEOUT);
  info.value.type = PMIX_INT;
  info.value.data.integer = kFenceSeconds;
  return info;
}

}  // namespace

int test_pmix_client(const Library& pmix) {
  const auto init = pmix.function<decltype(PMIx_Init)>("PMIx_Init");
  const auto fence = pmix.function<decltype(PMIx_Fence)>("PMIx_Fence");
  const auto finalize = pmix.function<decltype(PMIx_Finalize)>("PMIx_Finalize");
  const auto error_string = pmix.function<decltype(PMIx_Error_string)>("PMIx_Error_string");
  const auto succeeds = [&](const char* name, const auto& call) {
    current_call = name;
    ::alarm(kCallSeconds);
    const pmix_status_t status = call();
    ::alarm(0);
    if (status != PMIX_SUCCESS) std::fprintf(stderr, "%s failed: %s\n", name, error_string(status));
    return status == PMIX_SUCCESS;
  };

  std::signal(SIGALRM, report_stalled_call);
  pmix_proc_t peers{};
  if (!succeeds("PMIx_Init", [&] { return init(&peers, nullptr, 0); })) return 1;
  peers.rank = PMIX_RANK_WILDCARD;
  const pmix_info_t timeout = fence_timeout();
  if (!succeeds("PMIx_Fence", [&] { return fence(&peers, 1, &timeout, 1); })) return 1;
  return succeeds("PMIx_Finalize", [&] { return finalize(nullptr, 0); }) ? 0 : 1;
}

}  // namespace fabric_diag
