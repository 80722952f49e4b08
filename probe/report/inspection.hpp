// What `inspect` adds to the verdict and the reports. All are empty for any other step.
#pragma once

#include "model/diagnosis.hpp"
#include "report/groups.hpp"

namespace fabric_diag {

// "4 ranks watched for 2 s: computing"
std::string activity_phrase(const Report& report);
// "63 ranks in MPI_Allreduce; rank 12 on cn4 in read"
std::string groups_phrase(const Activity& activity);
// The application's own functions in the stacks, the rarest first. Only the owner's view has them.
std::vector<std::string> call_path_lines(const Inspection& inspection, std::size_t most);

Properties inspection_facts(const Report& report);

}  // namespace fabric_diag
