// Holds a plan against what a run measures at each search. It decides whether the run needs another plan, and for how
// many steps the next lists may be used.
//
// Nothing in an input tells how fast its atoms will be: an unminimised system heats up within a few steps. So the first
// lists serve one step, and each later pair of lists at most three times as many as the one before. They are also
// renewed early while the system changes faster than the plan allows for. Only an input that fixes its lists gets them
// for the steps that it states, whatever happens.
#pragma once

#include "plan/plan.h"

typedef struct {
    Conditions now; // at the latest search
    int lifetime;   // of its lists, in steps: at most the plan's search interval
    int64_t steps;  // up to that search
    bool settled;   // lists have lasted as long as the system allows
} Outlook;

// What the first plan should be made for, and the outlook of a run that begins with that plan.
Conditions outlook_first_conditions(const System *system);
Outlook outlook_begin(const Plan *plan, const System *system);

// Takes what a search has measured, `steps` steps after the one before. Returns whether the system has left the plan.
// If so, the next is to be made for `wanted`.
bool outlook_leaves_plan(const Outlook *outlook, const Plan *plan, const System *system, const Conditions *measured,
                         int steps, Conditions *wanted);

// Moves on to that search. `plan` is the one that now holds.
void outlook_advance(Outlook *outlook, const Plan *plan, const System *system, const Conditions *measured, int steps);

// How far an atom may get, in the life of the next lists, beyond the outermost atom of its rank.
double outlook_travel(const Outlook *outlook, const Plan *plan, const System *system);
