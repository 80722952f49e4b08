#include "step/mpirun_ranks.hpp"

#include <gmock/gmock.h>

#include "support/text.hpp"

namespace fabric_diag {

TEST(MpirunRanks, ComeFromTheLineOrElseFromSlurm) {
  const Variables environment{{"SLURM_TASKS_PER_NODE", "64(x2),32"}};
  const std::pair<const char*, int> cases[] = {
      {"-np 100 /bin/true -n 7", 100},   {"-n 2 /bin/true : -n 5 /bin/true", 7},
      {"-ppn 8 /bin/true", 24},          {"--map-by ppr:4:node /bin/true", 12},
      {"--bind-to core /bin/true", 160}, {"--map-by ppr:1:socket /bin/true", 0}};
  for (const auto& [text, ranks] : cases) {
    const MpirunLine line =
        read_mpirun_line(split(std::string("mpirun ") + text, " "), environment);
    EXPECT_EQ(ranks_started_by(line, environment, 3), ranks) << text;
  }
}

TEST(MpirunRanks, TheSmallestShareOfAnAllocationIsFound) {
  EXPECT_EQ(fewest_slots_on_a_node({{"SLURM_TASKS_PER_NODE", "48(x2),4,16(x30)"}}), 4);
  EXPECT_EQ(fewest_slots_on_a_node({}), 0);
}

}  // namespace fabric_diag
