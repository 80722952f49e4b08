// What the user sees on standard error.
#pragma once

#include <string>

namespace fabric_diag {

// In one write, so that it does not mix with the application's output.
void tell_user(std::string text);

// One line that is redrawn, on a terminal only, once the work has taken two seconds.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void set(std::string activity);
  void refresh();

 private:
  double started_;
  double drawn_ = 0;
  std::string activity_;
};

// Open MPI's mpirun gives its srun /dev/null for standard error. This takes over the standard
// error of the nearest ancestor whose output can be shared without being overwritten.
void adopt_launchers_error_stream();

}  // namespace fabric_diag
