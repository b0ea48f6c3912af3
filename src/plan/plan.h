// A plan: the grid of domains, the pair lists and the mesh of a run. It is a plain value, made from a system, its
// conditions and a description of the machine, with no MPI and no device. plan/outlook.h says when to make another.
#pragma once

#include "core/error.h"
#include "plan/conditions.h"

// The machine, and what the user has fixed.
typedef struct {
    int ranks, domain_ranks, mesh_ranks; // any others are idle
    bool gpu;
    bool halo_through_mpi; // from the host's memory, rather than between the devices or through shared memory
    int domains[3];        // zeros: chosen
    int search_interval;   // 0: chosen. It is lowered if the lists would not fit, or if the input fixes their radius
} PlanRequest;

typedef struct {
    Conditions conditions; // that it is made for
    int domains[3];
    int mesh[3];
    double cutoff;
    int search_interval, prune_interval;
    double outer_radius, inner_radius;
    double halo_radius;                     // it covers the outer list and the longest listed term
    double margin;                          // see plan/layout.h
    double molecule_speed;                  // the root mean square, along one axis, of the lightest molecule
    double largest_spread;                  // of the distance of two atoms, in nm, that the outer list can stand
    double largest_strain;                  // likewise, by which the cell may shrink in the list's life
    double slots, domain_bytes, mesh_bytes; // estimates, for one rank
} Plan;

// The number of PME ranks, from `least` up, that is fastest in the cost model.
int plan_mesh_ranks(const System *system, const Conditions *conditions, int ranks, int least, bool gpu);

// Fails if the box is too small for the shortest list, or for the domains.
bool plan_make(Plan *plan, const System *system, const Conditions *conditions, const PlanRequest *request,
               Error *error);

// The largest radius of a halo that the plan's domains allow in that cell.
double plan_largest_halo(const Plan *plan, const Box *box);
