// What the plugin and the command agree on.
#pragma once

namespace fabric_diag {

// Tells a step's nodes its private folder. It is removed before the application starts, and its
// prefix makes srun pass it on even under --export=NONE.
inline constexpr const char* kStepFolderVariable = "SLURM_FABRIC_DIAG_STEP";

// Takes its place in a heterogeneous step, and names only the folder that holds the jobs' folders.
inline constexpr const char* kReportsVariable = "SLURM_FABRIC_DIAG_REPORTS";

// Beside either: a task prolog may change the variables after the plugin's last look at a task.
inline constexpr const char* kTaskPrologVariable = "SLURM_FABRIC_DIAG_TASK_PROLOG";

// Tells a step's tasks to end without starting the application, the first of them with this status.
inline constexpr const char* kWithheldVariable = "SLURM_FABRIC_DIAG_WITHHELD";

// Set for the probe's own srun, in which the plugin does nothing.
inline constexpr const char* kOwnStepVariable = "SLURM_FABRIC_DIAG_OWN_STEP";

// How Slurm hands the option to later commands. Under --export=NONE only the second survives.
inline constexpr const char* kOptionVariable = "_SLURM_SPANK_OPTION_fabric_diag_fabric_diag";
inline constexpr const char* kJobOptionVariable =
    "SLURM_SPANK__SLURM_SPANK_OPTION_fabric_diag_fabric_diag";

// JOBID:PATH, a batch job's working directory, where that is not SLURM_SUBMIT_DIR.
inline constexpr const char* kWorkDirVariable = "SLURM_FABRIC_DIAG_WORK_DIR";

// Begins the option's text in `srun --help` when the plugin is built for another release.
inline constexpr const char* kStaleUsage = "Out-of-date:";

// The key of the configuration without which no site default can apply.
inline constexpr const char* kDefaultsKey = "defaults";

// `fabric-diag watch-step` answers the plugin on standard output: one of these, then a NUL.
inline constexpr char kAnswerRecord = 'r';  // followed by the step's private folder
inline constexpr char kAnswerIgnore = 'i';  // it has told the user why
inline constexpr char kAnswerRefuse = 'x';  // `strict` found a fault

// `fabric-diag record-node` writes the number of each signal that it gets, and this if the node is
// to be watched.
inline constexpr char kAnswerWatch = 'w';

// The plugin writes one to `fabric-diag watch-node` when a task has failed, and ends its input when
// the last has ended.
struct TaskFailure {
  unsigned rank;
  int wait_status;
};

// The plugin tells `fabric-diag watch-batch` how the script ended, and waits so long for it.
inline constexpr char kScriptSucceeded = 's';
inline constexpr char kScriptFailed = 'f';
inline constexpr char kScriptKilled = 'k';
inline constexpr double kBatchEndSeconds = 15;

// How long a recorder may hold a step's end up. slurmd kills what is left of a job after KillWait,
// but 5 s at the least, and a race in slurmstepd drains the node if the step ends at that moment.
inline constexpr double kLongestStepEndSeconds = 4;

}  // namespace fabric_diag
