// Slurm's entry points. Each returns success whatever happens: no fault of ours may fail a job.

#include <stdexcept>

#include "spank/after_exec.hpp"
#include "spank/plugin.hpp"

namespace {

template <class Hook>
int guarded_in_any_release(Hook hook) {
  try {
    hook();
  } catch (const std::exception& error) {
    // On a node this would reach the application's output once for each task.
    (spank_context() == S_CTX_REMOTE ? slurm_debug : slurm_spank_log)(
        "fabric-diag: no report for this step: %s", error.what());
  }
  return 0;
}

template <class Hook>
int guarded(Hook hook) {
  return fabric_diag::is_for_another_release() ? 0 : guarded_in_any_release(hook);
}

}  // namespace

int slurm_spank_init(spank_t spank, int count, char** arguments) {
  return guarded_in_any_release([&] {
    const spank_context_t context = spank_context();
    if (context == S_CTX_SLURMD || context == S_CTX_JOB_SCRIPT) return;
    fabric_diag::read_plugin_arguments(count, arguments);
    fabric_diag::register_option(spank);
    if (context == S_CTX_LOCAL) fabric_diag::remember_environment();
  });
}

int slurm_spank_init_post_opt(spank_t /*spank*/, int /*count*/, char** /*arguments*/) {
  return spank_context() == S_CTX_LOCAL ? guarded(fabric_diag::end_component) : 0;
}

int slurm_spank_local_user_init(spank_t spank, int /*count*/, char** /*arguments*/) {
  if (fabric_diag::is_for_another_release() && fabric_diag::given_option()) {
    return guarded_in_any_release(
        [] { throw std::runtime_error(fabric_diag::release_mismatch()); });
  }
  guarded([&] { fabric_diag::begin_step(spank); });
  return guarded([&] { fabric_diag::withhold_if_signalled(spank); });
}

int slurm_spank_user_init(spank_t spank, int /*count*/, char** /*arguments*/) {
  return guarded([&] { fabric_diag::prepare_node(spank); });
}

int slurm_spank_task_init(spank_t spank, int /*count*/, char** /*arguments*/) {
  return guarded([&] {
    fabric_diag::exit_if_withheld(spank);
    fabric_diag::record_task(spank);
  });
}

int slurm_spank_task_post_fork(spank_t /*spank*/, int /*count*/, char** /*arguments*/) {
  return guarded([] {
    fabric_diag::hand_over_batch_watcher();
    fabric_diag::hand_over_node_watcher();
    fabric_diag::leave_observer_to_first_task();
  });
}

int slurm_spank_task_exit(spank_t spank, int /*count*/, char** /*arguments*/) {
  return guarded([&] { fabric_diag::end_task(spank); });
}

int slurm_spank_exit(spank_t /*spank*/, int /*count*/, char** /*arguments*/) {
  return guarded(fabric_diag::end_step);
}
