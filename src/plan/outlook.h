// Holds a plan against what a run measures at each search. It decides whether the run needs another plan, and for how
// many steps the next lists may be used.
//
// Nothing in an input tells how fast its atoms will be: an unminimised system heats up within a few steps. So the first
// lists serve one step, and each later pair of lists at most three times as many as the one before. They are also
// renewed early while the system changes faster than the plan allows for.
#pragma once

#include "plan/plan.h"

typedef struct {
    Conditions now; // at the latest search
    int lifetime;   // of its lists, in steps: at most the plan's search interval
    int64_t steps;  // up to that search
    bool settled;   // lists have lasted as long as the system allows
} Outlook;

// Sets `wanted` to the conditions that the first plan should be made for.
Outlook outlook_at_start(const System *system, Conditions *wanted);

// Takes what a search has measured, `steps` steps after the one before. Returns whether the system has left the plan.
// If so, the next is to be made for `wanted`.
bool outlook_leaves_plan(const Outlook *outlook, const Plan *plan, const System *system, const Conditions *measured,
                         int steps, Conditions *wanted);

// Moves on to that search. `plan` is the one that now holds.
void outlook_advance(Outlook *outlook, const Plan *plan, const System *system, const Conditions *measured, int steps);

// How far an atom may get, in the life of the next lists, beyond the outermost atom of its rank.
double outlook_travel(const Outlook *outlook, const Plan *plan, double dt);
