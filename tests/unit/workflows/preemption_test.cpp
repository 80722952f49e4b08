#include "mpi/preemption.hpp"

#include <gtest/gtest.h>

namespace fabric_diag {
namespace {

ThreadTime mostly_away(long library_sleeps) { return {0.1, 0.005, 0.002, 0.003, library_sleeps}; }

TEST(Preemption, WhatALibrarySleepsForItsDeviceIsNotLost) {
  EXPECT_DOUBLE_EQ(mostly_away(25).lost(), 0.002);
}

TEST(Preemption, WhatAHypervisorOrAStopTakesIsLost) {
  for (const long sleeps : {-3, 0, 1, 2}) EXPECT_NEAR(mostly_away(sleeps).lost(), 0.092, 1e-9);
  EXPECT_GT(mostly_away(3).lost(), 0.08);
}

TEST(Preemption, ALibrarysSleepsAreToldFromNaps) {
  const PreemptionWatch watch;
  for (int nap = 0; nap < 20; ++nap) PreemptionWatch::nap(1e-3);
  EXPECT_LT(watch.spent().library_sleeps, 10);
  for (int sleep = 0; sleep < 40; ++sleep) ::usleep(1000);
  EXPECT_GT(watch.spent().library_sleeps, 10);
}

}  // namespace
}  // namespace fabric_diag
