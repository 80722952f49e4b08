// A task prolog runs after every hook that a plugin has, so only the program that the task then
// becomes has the variables that it sets.
#pragma once

#include <functional>

#include "model/variables.hpp"

namespace fabric_diag {

// In srun: sets kTaskPrologVariable if the step may have one.
void announce_task_prolog(int program_words);

// These let the step's end wait for `work` below. In slurmstepd: before it forks the tasks; after
// that, and in all other tasks; and when the first task has ended.
void prepare_observer();
void leave_observer_to_first_task();
void await_observer();
// In the first task. The step's end also waits for whoever holds this; -1 if there is none.
int observers_descriptor();

// In a task, as the user. Returns at once. Another process calls `work` when this one has become
// the application, with the variables that it got; with `before` if it never does, or is setuid.
void after_exec(const Variables& before, const std::function<void(Variables)>& work);

}  // namespace fabric_diag
