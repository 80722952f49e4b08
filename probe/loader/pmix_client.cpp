#include "loader/pmix_client.hpp"

#include <pmix.h>

#include <array>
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
std::array<pmix_info_t, 2> fence_options() {
  std::array<pmix_info_t, 2> options{};
  auto& [timeout, collect] = options;
  std::snprintf(timeout.key, sizeof timeout.key, "%s", PMIX_TIMEOUT);
  timeout.value.type = PMIX_INT;
  timeout.value.data.integer = kFenceSeconds;
  // Without data to collect, a fence under Slurm was seen to return before the other nodes came.
  std::snprintf(collect.key, sizeof collect.key, "%s", PMIX_COLLECT_DATA);
  collect.value.type = PMIX_BOOL;
  collect.value.data.flag = true;
  return options;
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
  const auto options = fence_options();
  if (!succeeds("PMIx_Fence", [&] { return fence(&peers, 1, options.data(), options.size()); }))
    return 1;
  return succeeds("PMIx_Finalize", [&] { return finalize(nullptr, 0); }) ? 0 : 1;
}

}  // namespace fabric_diag
