#pragma once

#include <string>

#include "model/sweep.hpp"

namespace fabric_diag {

// "OMPI_MCA_pml=ucx UCX_TLS=tcp", ready for `export`; or "baseline".
std::string trial_label(const Trial& trial);

// `folder` holds the steps' reports.
std::string render_sweep(const Sweep& sweep, const std::string& folder);

}  // namespace fabric_diag
