#include "output/forecast.h"

#include "output/log.h"
#include "output/record.h"
#include "plan/costs.h"
#include "plan/layout.h"

static double halo_atoms(const System *system, const RunSetup *setup)
{
    const Outline outline = plan_outline(&setup->plan, system, &setup->machine, &setup->division);
    return (layout_relative_volume(outline.box, setup->plan.domains, outline.halo_width) - 1) *
           system_atom_count(system) / setup->division.domain_ranks;
}

static double step_seconds(const System *system, const RunSetup *setup, const StepTraffic *traffic)
{
    const Outline outline = plan_outline(&setup->plan, system, &setup->machine, &setup->division);
    return 1e-9 * costs_of_step(&outline, traffic);
}

static void print_memory(FILE *file, const char *name, RankMemory memory, bool gpu)
{
    if (gpu)
        log_setting(file, name, "%.1f MB on its GPU, %.1f MB on the host", 1e-6 * memory.device, 1e-6 * memory.host);
    else
        log_setting(file, name, "%.1f MB", 1e-6 * memory.host);
}

void forecast_print(FILE *file, const System *system, const RunSetup *setup, const StepTraffic *traffic)
{
    const Machine *machine = &setup->machine;
    const int nodes = machine_nodes(machine);
    fprintf(file, "'%s', %d atoms, on %d node%s with %d rank%s each", system->title, system_atom_count(system), nodes,
            nodes == 1 ? "" : "s", machine->ranks_per_node, machine->ranks_per_node == 1 ? "" : "s");
    if (machine->gpu)
        fputs(" and a GPU for each rank\n", file);
    else
        fprintf(file, " and %d thread%s for each rank\n", machine->threads, machine->threads == 1 ? "" : "s");
    log_choices(file, setup);
    log_setting(file, "atoms of a domain", "%d, and %.0f in its halo of %.3f nm",
                system_atom_count(system) / setup->division.domain_ranks, halo_atoms(system, setup),
                setup->plan.halo_radius);
    for (int path = INSIDE_NODE; path <= BETWEEN_NODES; path++) {
        const Volume volume = traffic_of_step(traffic, &system->settings, path);
        log_setting(file, path == INSIDE_NODE ? "each step, inside nodes" : "each step, between nodes",
                    "%.0f messages, %.3f MB", volume.links, 1e-6 * volume.bytes);
    }
    log_setting(file, "a step in the model", "%.3g ms, without searches", 1e3 * step_seconds(system, setup, traffic));
    print_memory(file, "memory of a domain's rank", setup->plan.memory.domain, machine->gpu);
    if (setup->division.mesh_ranks > 0)
        print_memory(file, "memory of a PME rank", setup->plan.memory.mesh, machine->gpu);
    log_notes(file, setup);
}

static json_t *messages(const System *system, const StepTraffic *traffic, int path)
{
    const Volume volume = traffic_of_step(traffic, &system->settings, path);
    return json_pack("{sI sI}", "messages", (json_int_t)llround(volume.links), "bytes",
                     (json_int_t)llround(volume.bytes));
}

json_t *forecast_record(const System *system, const RunSetup *setup, const StepTraffic *traffic)
{
    const Machine *machine = &setup->machine;
    const RankMemory domain = setup->plan.memory.domain, mesh = setup->plan.memory.mesh;
    return json_pack("{s{so si} s{si si si si sb} so so sI sf s{so so}}", "input", "title", value_text(system->title),
                     "atoms", system_atom_count(system), "machine", "ranks", machine->ranks, "ranks_per_node",
                     machine->ranks_per_node, "nodes", machine_nodes(machine), "threads", machine->threads, "gpu",
                     machine->gpu, "plan", record_plan(setup), "memory",
                     record_memory((size_t)fmax(domain.host, mesh.host), (size_t)fmax(domain.device, mesh.device)),
                     "halo_atoms", (json_int_t)llround(halo_atoms(system, setup)), "model_step_seconds",
                     step_seconds(system, setup, traffic), "traffic", "inside_nodes",
                     messages(system, traffic, INSIDE_NODE), "between_nodes", messages(system, traffic, BETWEEN_NODES));
}
