#include "loader/pmix_client.hpp"

#include <pmix.h>

#include <cstdio>

namespace fabric_diag {
namespace {

constexpr int kFenceSeconds = 5;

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
  const auto succeeded = [&](const char* call, pmix_status_t status) {
    if (status != PMIX_SUCCESS) std::fprintf(stderr, "%s failed: %s\n", call, error_string(status));
    return status == PMIX_SUCCESS;
  };

  pmix_proc_t peers{};
  if (!succeeded("PMIx_Init", init(&peers, nullptr, 0))) return 1;
  peers.rank = PMIX_RANK_WILDCARD;
  const pmix_info_t timeout = fence_timeout();
  if (!succeeded("PMIx_Fence", fence(&peers, 1, &timeout, 1))) return 1;
  return succeeded("PMIx_Finalize", finalize(nullptr, 0)) ? 0 : 1;
}

}  // namespace fabric_diag
