// Tells the kernels of dd/kernels/select.h where the other domains are.
#include "core/memory.h"
#include "dd/internal.h"
#include "plan/layout.h"

Vec3 domain_offset(const Domain *domain, const int step[3])
{
    float offset[3];
    for (int d = 0; d < 3; d++)
        offset[d] = (float)(axis_centre(&domain->axes[d], domain->place[d] + step[d]) - domain->centre[d]);
    return vec3(offset[0], offset[1], offset[2]);
}

void domain_queue_leavers(Domain *domain)
{
    const int total = domain->domains[0] + domain->domains[1] + domain->domains[2];
    Layer *layers = NEW(Layer, total), *next = layers;
    for (int d = 0; d < 3; d++)
        for (int k = 0, first = domain->place[d] - domain->domains[d] / 2; k < domain->domains[d]; k++)
            *next++ = (Layer){(float)(axis_face(&domain->axes[d], first + k) - domain->centre[d]),
                              (float)(axis_centre(&domain->axes[d], first + k) - domain->centre[d])};
    SelectArgs *args = &domain->select;
    DEVICE_RESERVE(domain->device, args->layers, total);
    stream_write(domain->stream, args->layers, 0, layers, total * sizeof *layers);
    free(layers);
    const int each = SLOTS_PER_LANE_OF(device_info(domain->device)->team);
    stream_launch(domain->stream, domain->select_leavers, (atoms_home_slots(&args->atoms) + each - 1) / each, args);
}

// How many domains, below this one (way = -1) or above it (way = 1), come within `distance` of it along an axis.
static int neighbours(const Domain *domain, int d, int way, double distance)
{
    const Axis *axis = &domain->axes[d];
    const int face = domain->place[d] + (way > 0);
    const double limit = distance / box_height(&domain->box, d);
    int count = 0;
    while (count < axis->count - 1 && fabs(axis_face(axis, face + way * count) - axis_face(axis, face)) < limit)
        count++;
    return count;
}

// Runs a kernel for each other domain of a block, which starts `first` from this one and has the size `span`.
static void serve_neighbours(Domain *domain, Kernel *kernel, const int first[3], const int span[3])
{
    SelectArgs *args = &domain->select;
    for (int n = 0; n < span[0] * span[1] * span[2]; n++) {
        int step[3];
        float extent[3], height[3], limit[3];
        layout_place(span, n, step);
        for (int d = 0; d < 3; d++) {
            step[d] += first[d];
            const int place = domain->place[d] + step[d];
            extent[d] = (float)(axis_centre(&domain->axes[d], place) - axis_face(&domain->axes[d], place));
            height[d] = (float)box_height(&domain->box, d);
            // A halo reaches its radius beyond the home atoms, which may stick out by the group radius.
            limit[d] = step[d] ? extent[d] + ((float)domain->halo_radius + args->group_radius) / height[d] : INFINITY;
        }
        args->step = vec3((float)step[0], (float)step[1], (float)step[2]);
        args->offset = domain_offset(domain, step);
        args->extent = vec3(extent[0], extent[1], extent[2]);
        args->heights = vec3(height[0], height[1], height[2]);
        args->limit = vec3(limit[0], limit[1], limit[2]);
        if (step[0] || step[1] || step[2])
            stream_launch(domain->stream, kernel, args->record_count, args);
    }
}

static double halo_reach(const Domain *domain)
{
    return domain->halo_radius + 2 * domain->select.group_radius;
}

static double constraint_halo_reach(const Domain *domain)
{
    return domain->select.reach_scale * domain->constraint_reach + 2 * domain->select.group_radius;
}

void domain_find_halo_depths(const Domain *domain, Depths *depths)
{
    const double reach = constraint_halo_reach(domain);
    for (int d = 0; d < 3; d++) {
        depths->halo[d] = neighbours(domain, d, -1, halo_reach(domain));
        depths->constraint_halo[d] = int_max(neighbours(domain, d, -1, reach), neighbours(domain, d, 1, reach));
    }
}

void domain_queue_halo(Domain *domain)
{
    int first[3], span[3];
    for (int d = 0; d < 3; d++) {
        first[d] = -neighbours(domain, d, -1, halo_reach(domain));
        span[d] = 1 - first[d];
    }
    serve_neighbours(domain, domain->select_halo, first, span);
}

// The constraint halo goes to both sides, and each rank is served once.
void domain_queue_constraint_halo(Domain *domain)
{
    const double reach = constraint_halo_reach(domain);
    int first[3], span[3];
    for (int d = 0; d < 3; d++) {
        first[d] = -neighbours(domain, d, -1, reach);
        span[d] = int_min(domain->domains[d], 1 - first[d] + neighbours(domain, d, 1, reach));
    }
    serve_neighbours(domain, domain->select_constraint_halo, first, span);
}
