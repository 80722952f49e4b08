#include "workflows/step_watch.hpp"

#include <fmt/core.h>

#include <thread>

#include "measure/like_application.hpp"
#include "measure/rails.hpp"
#include "measure/shape.hpp"
#include "report/printable.hpp"
#include "report/wording.hpp"
#include "slurm/commands.hpp"
#include "slurm/step_room.hpp"
#include "step/interruption.hpp"
#include "step/memory_needs.hpp"
#include "step/mpirun_line.hpp"
#include "step/nccl_plan.hpp"
#include "step/node/recorder.hpp"
#include "step/terminal.hpp"
#include "support/memo.hpp"
#include "support/processes.hpp"
#include "support/programs.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "workflows/container_snapshots.hpp"
#include "workflows/mpirun_step.hpp"
#include "workflows/publishing.hpp"
#include "workflows/shared_probe.hpp"

namespace fabric_diag {
namespace {

// The nodes get this long before a partial report is made. It is Slurm's patience with a launch.
constexpr double kStragglerSeconds = 20;
// For a second container to start, in a step whose user has asked for nothing.
constexpr double kUnaskedEntrySeconds = 4;

// srun leaves it to the nodes to find the program, which they do from the step's directory.
std::string located_program(const StepInfo& step, const Variables& environment) {
  for (const Path& candidate : {Path(step.program), Path(step.job.work_dir) / step.program}) {
    if (const auto found = find_program(candidate, environment)) {
      return std::filesystem::absolute(*found).lexically_normal();
    }
  }
  return step.program;
}

// If the job's working directory, or srun's, hangs, this process moves to one that does not.
bool leaves_hung_directory(const StepInfo& step, const JobFolder& folder) {
  constexpr double kSecondLookSeconds = 0.3;
  Patience patience(folder.files().is_lost() ? kSecondLookSeconds : Patience::kSeconds);
  const bool answers = patience.outlasts([work_dir = Path(step.job.work_dir)] {
    path_exists(work_dir / "fabric-diag");
    path_exists("fabric-diag");
  });
  return !answers && ::chdir("/") == 0;
}

// True if srun has made the job for this step, and its program is not one that starts sruns.
bool is_only_step(const StepInfo& step, const Variables& environment) {
  const std::vector<std::string> words = arguments_of(::getppid());
  const auto names_job = [](const std::string& word) { return starts_with(word, "--jobi"); };
  const std::string name = Path(step.program).filename();
  return step.kind == StepKind::Srun && step.id == "0" && environment.count("SLURM_JOB_ID") == 0 &&
         std::none_of(words.begin(), words.end(), names_job) && !ends_with(name, "sh");
}

// This process is srun's child.
StepCommand command_of_step(const StepInfo& step, const StepSetting& setting,
                            const Variables& environment, const JobLauncher& launcher) {
  if (step.kind == StepKind::Mpirun) {
    return {environment, {}, launcher.line.command, launcher.line.words, launcher.work_dir, true};
  }
  const std::vector<std::string> line = arguments_of(::getppid());
  const auto words = line.end() - std::min<std::ptrdiff_t>(setting.program_words, line.size());
  StepCommand command{environment,
                      {line.begin(), words},
                      {words, line.end()},
                      setting.components > 1 ? line : std::vector<std::string>()};
  command.work_dir = srun_option(command.srun_options, "--chdir", "--ch", "-D").value_or(".");
  return command;
}

}  // namespace

void note_probe_in_batch_report(const JobFolder& folder, const std::string& probed_step) {
  JobFiles& files = folder.files();
  if (!files.problem().empty() || !files.exists(folder.private_step("batch") / "step.json")) return;
  StepInfo batch = folder.load_step("batch");
  if (!batch.probed_in_step.empty()) return;
  batch.probed_in_step = probed_step;
  folder.save_step(batch);
  publish(folder, judge(folder.load_evidence(batch.id)), ForHistory::No);
}

StepWatch::StepWatch(StepInfo step, const StepSetting& setting, Deadline budget)
    : step_(std::move(step)),
      budget_(budget),
      folder_(JobFolder::create(reports_parent(step_), step_.job)),
      reporter_(folder_, step_.id),
      environment_(current_environment()),
      is_site_default_(setting.is_site_default),
      watch_setting_{setting.port_range, setting.components > 1, setting.component.het_job},
      expected_nodes_(step_.nodes) {
  JobLauncher launcher;
  if (is_launcher_daemon(step_.program)) launcher = look_through_mpirun(step_, environment_);
  const StepCommand command = command_of_step(step_, setting, environment_, launcher);
  if (const auto network = srun_option(command.srun_options, "--network", "--net")) {
    environment_["SLURM_NETWORK"] = *network;
  }
  std::optional<NcclStack> nccl;
  if (leaves_hung_directory(step_, folder_)) {
    if (!starts_with(step_.program, "/")) step_.program.clear();
    launcher = {};
  } else {
    container_ = find_container(command);
    if (!step_.program.empty()) step_.program = located_program(step_, environment_);
    const bool may_have_gpus =
        !setting.cluster_lacks_gpus ||
        srun_option(command.srun_options, "--clusters", "--clusters", "-M") ||
        environment_.count("SLURM_CLUSTERS") + environment_.count("SLURM_WORKING_CLUSTER") != 0;
    if (step_.kind == StepKind::Srun && setting.components <= 1 && may_have_gpus)
      nccl = look_for_nccl(step_, command, container_);
  }
  plan_ = plan_probe(step_, {environment_, setting.srun, step_.nodes, 0,
                             is_off_disk() ? "" : folder_.private_folder(), setting.component});
  follow_application(plan_, step_, std::move(launcher));
  plan_.node_megabytes = setting.node_megabytes;
  if (plan_.obstacle.empty()) plan_.obstacle = lack_of_memory(plan_);
  if (nccl) {
    without_gpus_ = {plan_, step_.compile_command, step_.mpi_types_offered};
    turn_to_nccl(plan_, step_, *nccl);
  }
  // srun has shown one component's program. That names the MPI of all, but not what they run.
  if (setting.components > 1) step_.program.clear();
  if (container_) step_.container = {container_->runtime, "it has yet to be entered"};
  if (step_.request.mode == Mode::Probe) step_.probe_key = probe_key_of(step_.id);
  folder_.save_step(step_);
}

std::string StepWatch::purpose() const {
  return fmt::format("{} {} {} {} {} {} {}", folder_.public_folder().string(),
                     name_of(step_.request.mode), fold_hosts(plan_.nodes), plan_.tasks,
                     plan_.methods.front().description(),
                     mpi_environment_key(plan_.mpi, plan_.environment) + application_key(plan_),
                     plan_.container              ? plan_.container->key
                     : is_unseen(step_.container) ? "?"
                                                  : "");
}

// The nodes' own MPI would say nothing of the application's.
void StepWatch::keep_out_of_container(const std::string& reason) {
  step_.container = {container_->runtime, reason};
  plan_.obstacle = "the container was not entered";
  plan_.job_launcher.reset();
  step_.compile_command.clear();
  step_.launch_command.clear();
}

std::vector<NodeSnapshot> StepWatch::visit_container() {
  ContainerVisit visit{{}, container_->obstacle};
  if (visit.problem.empty() && !make_way_for_steps()) visit.problem = plan_.obstacle;
  if (visit.problem.empty()) {
    Deadline deadline = budget_.earlier_by(budget_.seconds_left() / 10);
    if (is_site_default_ && step_.request.mode != Mode::Probe) {
      deadline = deadline.or_in(kUnaskedEntrySeconds);
    }
    visit = enter_container(*container_, plan_, step_, folder_, deadline);
  }
  if (visit.nodes.empty()) {
    keep_out_of_container(visit.problem);
  } else {
    step_.container = {container_->runtime, ""};
    step_.program = container_->program;
    if (plan_.obstacle.empty()) plan_.obstacle = lack_of_memory(plan_);
    if (const NodeSnapshot* node = node_with_nccl(visit.nodes); node != nullptr && node->nccl) {
      turn_to_nccl(plan_, step_, *node->nccl);
    } else {
      plan_.nccl_command.clear();
      step_.nccl.reset();
    }
  }
  folder_.save_step(step_);
  return std::move(visit.nodes);
}

// Not sooner than a step is needed, since it takes questions to the controller.
bool StepWatch::make_way_for_steps() {
  if (lack_of_room_) return lack_of_room_->empty();
  const Deadline deadline =
      budget_.or_in(std::min(kSlurmCommandSeconds, budget_.seconds_left() / 4));
  Variables asking = plan_.environment;
  asking["PATH"] = Path(plan_.srun).parent_path().string() + ":" + value_of(asking, "PATH");
  const Variables settings = slurm_settings(asking, deadline);
  const bool launches_mpirun = plan_.obstacle.empty() && !plan_.methods.front().launcher.empty();
  const RoomNeeded needed{static_cast<unsigned>(parse_unsigned(step_.id).value_or(0)),
                          plan_.nodes.size(), launches_mpirun ? 2 : 1,
                          is_only_step(step_, environment_)};
  lack_of_room_ = lack_of_step_numbers(needed, settings);
  if (lack_of_room_->empty()) {
    // The ports are those of this machine's cluster, wherever the job runs.
    Variables local = asking;
    const bool is_remote =
        local.erase("SLURM_CLUSTERS") + local.erase("SLURM_WORKING_CLUSTER") != 0;
    lack_of_room_ = lack_of_ports(needed, is_remote ? slurm_settings(local, deadline) : settings);
  }
  if (!lack_of_room_->empty()) {
    plan_.obstacle = *lack_of_room_;
    plan_.job_launcher.reset();
    return false;
  }
  if (value_of(settings, "GresTypes") != "(null)") {
    // The step of mpirun's daemons lacks a node, and its ranks get what the job has.
    const std::string like = step_.kind == StepKind::Srun ? step_.id : "";
    give_devices(plan_, step_, ask_for_devices(plan_.job_id, like, asking, deadline));
    folder_.save_step(step_);
  }
  return true;
}

void StepWatch::return_to_mpi() {
  if (!without_gpus_) return;
  const StepDevices devices = plan_.devices;
  plan_ = without_gpus_->plan;
  plan_.nccl_command.clear();
  step_.compile_command = without_gpus_->compile_command;
  step_.mpi_types_offered = without_gpus_->mpi_types_offered;
  give_devices(plan_, step_, devices);
}

// A job that takes whole nodes may get their GPUs unasked, which only its tasks see.
bool StepWatch::has_gpus(Deadline deadline) const {
  return plan_.devices.has_gpus() ||
         node_with_nccl(
             survey_nodes(plan_, folder_, deadline.or_in(deadline.seconds_left() / 2))) != nullptr;
}

void StepWatch::reuse(const ProbeStamp& stamp) {
  step_.probe_key = probe_key_of(stamp.step);
  step_.probe_age_seconds = std::round(monotonic_seconds() - stamp.ended);
}

bool StepWatch::probe() {
  const StepInfo unshared = step_;
  const auto record = [&](const std::string& key) {
    return folder_.shared_file(Shared::Probe, key);
  };
  SharedProbe shared(folder_, purpose());
  std::optional<ProbeRun> run;
  const auto lacks_shape = [&] {
    return needs_shape_test(step_, plan_, *run) &&
           !folder_.files().exists(record(shape_key(step_)));
  };
  const auto all_is_there = [&] {
    step_ = unshared;
    const auto stamp = shared.fresh();
    run = stamp ? folder_.find<ProbeRun>(record(probe_key_of(stamp->step))) : std::nullopt;
    if (run) reuse(*stamp);
    if (run && !run->nodes.empty() && node_with_nccl(run->nodes) == nullptr) return_to_mpi();
    return run && !lacks_shape();
  };
  if (shared.await_turn(budget_, all_is_there)) {
    // Judging and writing the report come out of the budget as well.
    const Deadline deadline =
        budget_.earlier_by(std::min(0.3 + 0.003 * plan_.tasks, budget_.seconds_left() / 4));
    const bool has_room = make_way_for_steps();
    if (!run && has_room && without_gpus_ && !has_gpus(deadline)) {
      return_to_mpi();
      folder_.save_step(step_);
    }
    if (!run) {
      run = probe_all_rails(plan_, step_.config.expect, folder_, deadline).run;
      notice_cancellation(plan_, *run);
    }
    if (has_room && !interrupted() && lacks_shape()) {
      const ProbeRun shape = test_shape(plan_, step_.tasks, *run, folder_, deadline);
      notice_cancellation(plan_, shape);
      if (!interrupted()) folder_.save(record(shape_key(step_)), shape);
    }
    if (interrupted()) step_.probe_key = unshared.probe_key;
    if (step_.probe_key == unshared.probe_key) {
      note_interruption(*run);
      run->step = step_.id;
      folder_.save(record(step_.probe_key), *run);
      // The next line may differ in what made this one fail, such as its host file.
      if (!run->launcher_failure) shared.offer(step_, *run);
    }
    if (!interrupted() && !step_.probe_age_seconds) probe_seconds_ = run->seconds;
  }
  if (step_.probe_age_seconds) folder_.save_step(step_);
  return !run || run->outcome != ProbeOutcome::NotRun || !run->nodes.empty() ||
         run->launcher_failure || interrupted();
}

// Without a folder, all that the job's next steps can have of this one's result is its verdict.
std::optional<Verdict> StepWatch::repeat_recent_verdict() const {
  const std::vector<std::string> words = split(recall(purpose()).value_or(""), " ");
  const auto verdict = words.size() == 3 ? enum_named<Verdict>(words[0]) : std::nullopt;
  if (!verdict) return std::nullopt;
  const bool is_quiet =
      (step_.request.quiet && verdict == Verdict::Ok) || is_later_step(step_.id, step_.config);
  if (!is_quiet || (step_.request.strict && verdict == Verdict::Fault)) {
    tell_user(fmt::format("fabric-diag: {} on {} (from step {}, {:.0f} s ago); no report: {}\n",
                          verdict_word(*verdict), counted(step_.nodes.size(), "node"), words[1],
                          monotonic_seconds() - parse_number(words[2]).value_or(0),
                          printable_line(folder_.files().problem())));
  }
  return verdict;
}

Verdict StepWatch::judge_now(const std::vector<NodeSnapshot>& from_container) {
  const std::string first_purpose = purpose();  // the probe may change the plan
  const bool probe_saw_nodes = step_.request.mode == Mode::Probe && probe();
  bool has_snapshots = step_.request.mode == Mode::Probe && plan_.obstacle.empty();
  if (!from_container.empty()) {
    // The probe's ranks have had all that mpirun adds.
    const bool probe_knows_more =
        has_snapshots && probe_saw_nodes && step_.kind == StepKind::Mpirun;
    const auto run =
        probe_knows_more
            ? folder_.find<ProbeRun>(folder_.shared_file(Shared::Probe, step_.probe_key))
            : std::nullopt;
    folder_.save_container_snapshots(
        step_.id, run && run->nodes.size() == from_container.size() ? run->nodes : from_container);
    has_snapshots = true;
  } else if (!has_snapshots && (step_.request.strict || is_off_disk())) {
    // The application's own snapshots would come too late to stop it, or have nowhere to go.
    has_snapshots = make_way_for_steps();
    if (has_snapshots) {
      folder_.save_merged_snapshots(step_.id, survey_nodes(plan_, folder_, budget_));
    } else {
      tell_user("fabric-diag: the nodes were not checked before the start: " + *lack_of_room_ +
                "\n");
    }
  } else if (!probe_saw_nodes && !is_off_disk()) {
    has_snapshots = false;
  }
  if (has_snapshots) reporter_.report();
  nodes_record_ = !is_off_disk();
  if (is_off_disk() && !interrupted() && !step_.probe_age_seconds) {
    remember(first_purpose,
             fmt::format("{} {} {}", name_of(reporter_.verdict()), step_.id, monotonic_seconds()),
             ProbeStamp::lifetime_seconds(probe_seconds_));
  }
  return reporter_.verdict();
}

bool StepWatch::prepare() {
  const auto from_container = container_ ? visit_container() : std::vector<NodeSnapshot>();
  std::optional<Verdict> verdict = is_off_disk() ? repeat_recent_verdict() : std::nullopt;
  if (!verdict) verdict = judge_now(from_container);
  if (step_.request.strict && verdict == Verdict::Fault) {
    reporter_.finish_refused();
    return false;
  }
  if (step_.request.watch && nodes_record_) {
    run_watch_.emplace(folder_, step_, watch_setting_, [this] { reporter_.report_news(); });
  }
  return true;
}

std::optional<Path> StepWatch::private_folder() const {
  return nodes_record_ ? std::optional(folder_.private_step(step_.id)) : std::nullopt;
}

void StepWatch::await_snapshots(int end_fd) {
  // Open MPI starts no daemon on the node where mpirun runs, which is this one.
  const std::string here = value_of(environment_, "SLURMD_NODENAME");
  if (is_one_of(here, step_.nodes) && !is_one_of(here, expected_nodes_)) {
    if (run_watch_) run_watch_->watch_this_node(here);
    SnapshotRequest request;
    // As the daemons get it: mpirun turns options such as --map-by into variables.
    request.environment = current_environment();
    record_node(folder_, step_, request, plan_.node_megabytes);
  }

  // Each look goes to a shared file system, so the looks grow rarer.
  double pause = 0.01 + 1e-4 * static_cast<double>(expected_nodes_.size());
  bool ended = false;
  const auto wait_until = [&](const std::function<bool()>& done, Deadline deadline) {
    while (!ended && !folder_.files().is_lost() && !deadline.passed() && !done()) {
      ended = run_watch_ ? run_watch_->serve(pause, end_fd)
                         : becomes_readable(end_fd, Deadline::in(pause));
      pause = std::min(pause * 1.15, 5.0);
    }
  };
  std::vector<std::string> awaited = expected_nodes_;
  const auto all_are_in = [&] { return folder_.tick_off_snapshots(step_.id, awaited); };
  // If none comes at all, the folder is likely not shared, and the user should hear of it.
  wait_until([&] { return folder_.has_unmerged_snapshots(step_.id); },
             Deadline::in(kStragglerSeconds));
  wait_until(all_are_in, Deadline::in(kStragglerSeconds));
  if (!ended && !all_are_in()) {
    reporter_.report_so_far();
    wait_until(all_are_in, Deadline::in(1e9));
  }
  const std::set<Path> tools = folder_.tool_records(folder_.merge_snapshots(step_.id));
  const auto exists = [&](const Path& file) {
    // Outside a container no tool of its MPI is run.
    const bool is_left_out =
        container_ && file.parent_path().filename() == name_of(Shared::Profile);
    return is_left_out || folder_.files().exists(file);
  };
  wait_until([&] { return std::all_of(tools.begin(), tools.end(), exists); },
             Deadline::in(kToolSeconds + 2));
}

void StepWatch::follow(int end_fd) {
  // A step's end waits no longer than this for a report that says nothing new.
  constexpr double kQuickReportSeconds = 1;
  folder_.files().set_anyone_waits([end_fd] { return becomes_readable(end_fd, Deadline::in(0)); });
  await_snapshots(end_fd);
  const Deadline quick = Deadline::in(kQuickReportSeconds);
  reporter_.report();
  const bool reports_quickly = !quick.passed();
  if (step_.request.mode == Mode::Probe && plan_.obstacle.empty()) {
    note_probe_in_batch_report(folder_, step_.id);
  }
  if (run_watch_) {
    run_watch_->serve_to_end(end_fd);
    const auto outcome = run_watch_->finish();
    if (outcome && (outcome != StepOutcome::Completed || reports_quickly)) reporter_.report_news();
  }
  reporter_.finish();
}

}  // namespace fabric_diag
