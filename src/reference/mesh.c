// Smooth particle-mesh Ewald (Essmann et al., J. Chem. Phys. 103, 8577, 1995) in double precision. It has the run's
// grid and order, and so the same error of interpolation, which therefore drops out of the comparison.
//
// Each rank takes a slab of planes of constant x, and is sent the atoms that touch it. It transforms its planes, and
// the rows then change hands so that it has a slab of constant y to transform along x.
#include <complex.h>
#include <fftw3.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/units.h"
#include "reference/internal.h"

enum { HIGHEST_ORDER = 6 };

typedef struct {
    const Region *region;
    int order, ranks, rank;
    int size[3], row; // a row of the spectrum has `row` values, along z
    double *damping[3];
    fftw_plan plane_forward, plane_backward, columns_forward, columns_backward;
} Mesh;

// An atom, on its way to the planes that it touches.
typedef struct {
    double place[3]; // in grid spacings, from 0 up to the size
    double weight;
} Point;

// Points that have arrived, chained by the highest plane that they touch.
typedef struct {
    Point *points;
    int count;
    int *counts; // by origin
    Chains by_plane;
} Arrivals;

typedef struct {
    double potential, gradient[3]; // times the point's weight; the gradient is by grid spacings
} Field;

// ---- Splines ----

// An atom t of a spacing above point n gives value[k] = M(t + k) to point n - k.
typedef struct {
    int point[HIGHEST_ORDER];
    double value[HIGHEST_ORDER], slope[HIGHEST_ORDER];
} Spline;

static Spline spline_at(int order, int size, double place)
{
    const int below = (int)place;
    const double t = place - below;
    Spline s = {.value = {1}};
    for (int n = 2; n <= order; n++) {
        const double scale = 1.0 / (n - 1);
        for (int k = n - 1; k >= 0; k--) {
            const double lower = k > 0 ? s.value[k - 1] : 0;
            s.slope[k] = s.value[k] - lower;
            s.value[k] = ((t + k) * s.value[k] + (n - t - k) * lower) * scale;
        }
    }
    for (int k = 0; k < order; k++)
        s.point[k] = below >= k ? below - k : below - k + size;
    return s;
}

// How much interpolation weakens the square of each wave. An odd order wipes out the shortest, so its neighbour stands
// in.
static double *spline_damping(int order, int size)
{
    const Spline s = spline_at(order, size, 0);
    double *damping = NEW(double, size);
    for (int m = 0; m < size; m++) {
        double complex sum = 0;
        for (int k = 0; k < order; k++)
            sum += s.value[k] * cexp(2 * PI * I * (order % 2 && 2 * m == size ? m + 1 : m) * k / size);
        damping[m] = creal(sum * conj(sum));
    }
    return damping;
}

// ---- Slabs ----

static int slab_depth(const Mesh *mesh, int axis)
{
    return (mesh->size[axis] + mesh->ranks - 1) / mesh->ranks;
}

// The last ranks may have thinner slabs, or none.
static int slab_start(const Mesh *mesh, int axis, int rank)
{
    const int start = rank * slab_depth(mesh, axis);
    return start < mesh->size[axis] ? start : mesh->size[axis];
}

static int slab_planes(const Mesh *mesh, int axis, int rank)
{
    return slab_start(mesh, axis, rank + 1) - slab_start(mesh, axis, rank);
}

static Point point_of(const Mesh *mesh, const double *weights, int p)
{
    const Particle *particle = &mesh->region->particles[p];
    Point point = {.weight = weights[particle->topology_index]};
    box_to_fractions(mesh->region->model.box, particle->x, point.place);
    for (int d = 0; d < 3; d++) {
        point.place[d] = (point.place[d] - floor(point.place[d])) * mesh->size[d];
        point.place[d] = point.place[d] < mesh->size[d] ? point.place[d] : 0;
    }
    return point;
}

// Lists the ranks whose slabs a point touches, and returns their number.
static int ranks_of(const Mesh *mesh, const Point *point, int ranks[HIGHEST_ORDER])
{
    const int depth = slab_depth(mesh, 0);
    int count = 0;
    for (int k = 0, plane = (int)point->place[0]; k < mesh->order; k++, plane = (plane ? plane : mesh->size[0]) - 1)
        if (count == 0 || (plane / depth != ranks[count - 1] && plane / depth != ranks[0]))
            ranks[count++] = plane / depth;
    return count;
}

// Sends `count` particles to their slabs: those that `probes` name, or without them the first. With probes, `sent`
// gets the probe of each point, in the order in which answers come back.
static Arrivals send_points(const Mesh *mesh, const double *weights, const Sample *probes, int count, int *sent)
{
    Arrivals in = {.counts = NEW(int, mesh->ranks)};
    int *next = NEW(int, mesh->ranks + 1), ranks[HIGHEST_ORDER];
    for (int n = 0; n < count; n++) {
        const Point point = point_of(mesh, weights, probes ? probes[n].atom : n);
        for (int k = ranks_of(mesh, &point, ranks) - 1; k >= 0; k--)
            in.counts[ranks[k]]++;
    }
    for (int r = 0; r < mesh->ranks; r++)
        next[r + 1] = next[r] + in.counts[r];
    Point *out = NEW(Point, next[mesh->ranks]);
    for (int n = 0; n < count; n++) {
        const Point point = point_of(mesh, weights, probes ? probes[n].atom : n);
        for (int k = ranks_of(mesh, &point, ranks) - 1; k >= 0; k--) {
            if (probes)
                sent[next[ranks[k]]] = n;
            out[next[ranks[k]]++] = point;
        }
    }
    in.points = comm_deliver(mesh->region->comm, out, sizeof *out, in.counts);
    free(out);
    free(next);

    for (int r = 0; r < mesh->ranks; r++)
        in.count += in.counts[r];
    in.by_plane = (Chains){memset(NEW(int, mesh->size[0]), -1, mesh->size[0] * sizeof(int)), NEW(int, in.count)};
    for (int n = 0; n < in.count; n++) {
        int *first = &in.by_plane.first[(int)in.points[n].place[0]];
        in.by_plane.next[n] = *first;
        *first = n;
    }
    return in;
}

static void arrivals_free(Arrivals *in)
{
    free(in->points);
    free(in->counts);
    free(in->by_plane.first);
    free(in->by_plane.next);
}

// ---- Planes of constant x ----

// Adds the points' weights to plane x, or with `fields` takes the plane's part of the field at each point.
static void visit_plane(const Mesh *mesh, const Arrivals *in, int x, double *plane, Field (*fields)[HIGHEST_ORDER])
{
    for (int i = 0; i < mesh->order; i++)
        for (int n = in->by_plane.first[(x + i) % mesh->size[0]]; n >= 0; n = in->by_plane.next[n]) {
            const Point *point = &in->points[n];
            Spline s[3];
            for (int d = 0; d < 3; d++)
                s[d] = spline_at(mesh->order, mesh->size[d], point->place[d]);
            for (int j = 0; j < mesh->order; j++)
                for (int k = 0; k < mesh->order; k++) {
                    double *node = &plane[s[1].point[j] * mesh->size[2] + s[2].point[k]];
                    const double share = point->weight * s[0].value[i] * s[1].value[j] * s[2].value[k];
                    if (!fields) {
                        *node += share;
                        continue;
                    }
                    Field *field = &fields[n][i];
                    field->potential += *node * share;
                    field->gradient[0] += *node * point->weight * s[0].slope[i] * s[1].value[j] * s[2].value[k];
                    field->gradient[1] += *node * point->weight * s[0].value[i] * s[1].slope[j] * s[2].value[k];
                    field->gradient[2] += *node * point->weight * s[0].value[i] * s[1].value[j] * s[2].slope[k];
                }
        }
}

// Spreads the points and transforms each plane into `rows`, which is [y][x of the slab][z]; or with `fields`, goes the
// other way.
static void visit_slab(const Mesh *mesh, const Arrivals *in, double complex *rows, Field (*fields)[HIGHEST_ORDER])
{
    const int planes = slab_planes(mesh, 0, mesh->rank);
#pragma omp parallel for num_threads(mesh->region->threads) schedule(dynamic)
    for (int x = 0; x < planes; x++) {
        double *plane = NEW(double, (size_t)mesh->size[1] * mesh->size[2]);
        if (fields)
            fftw_execute_dft_c2r(mesh->plane_backward, rows + (size_t)x * mesh->row, plane);
        visit_plane(mesh, in, slab_start(mesh, 0, mesh->rank) + x, plane, fields);
        if (!fields)
            fftw_execute_dft_r2c(mesh->plane_forward, plane, rows + (size_t)x * mesh->row);
        free(plane);
    }
}

// ---- Planes of constant y ----

// The potential of the wave with these indices, per unit of its amplitude. tests/support/waves.c has the formulas.
static double influence(const Mesh *mesh, bool dispersion, const int index[3])
{
    const Evaluation *model = &mesh->region->model;
    const double(*cell)[3] = model->box->vector;
    double m[3], divisor = cell[0][0] * cell[1][1] * cell[2][2];
    for (int d = 0; d < 3; d++) {
        m[d] = d < 2 && 2 * index[d] >= mesh->size[d] ? index[d] - mesh->size[d] : index[d];
        for (int e = 0; e < d; e++)
            m[d] -= cell[d][e] * m[e];
        m[d] /= cell[d][d];
        divisor *= mesh->damping[d][index[d]];
    }
    const double m2 = m[0] * m[0] + m[1] * m[1] + m[2] * m[2], beta = dispersion ? model->lj_beta : model->beta;
    const double h = PI * sqrt(m2) / beta;
    if (dispersion)
        return -PI * sqrt(PI) * beta * beta * beta / (3 * divisor) *
               ((1 - 2 * h * h) * exp(-h * h) + 2 * sqrt(PI) * h * h * h * erfc(h));
    return m2 > 0 ? model->coulomb_factor / (PI * divisor) * exp(-h * h) / m2 : 0;
}

// Copies plane y of the slab out of `rows`, which is [rank][y of this slab][x of that rank's slab][z], or back.
static void copy_plane(const Mesh *mesh, double complex *rows, int y, double complex *plane, bool back)
{
    const int planes = slab_planes(mesh, 1, mesh->rank), row = mesh->row;
    for (int r = 0; slab_planes(mesh, 0, r) > 0; r++) {
        const size_t start = slab_start(mesh, 0, r), count = slab_planes(mesh, 0, r);
        double complex *here = plane + start * row, *there = rows + (start * planes + y * count) * row;
        memcpy(back ? there : here, back ? here : there, count * row * sizeof *rows);
    }
}

static void solve_slab(const Mesh *mesh, bool dispersion, double complex *rows)
{
    const int first = slab_start(mesh, 1, mesh->rank), planes = slab_planes(mesh, 1, mesh->rank);
#pragma omp parallel for num_threads(mesh->region->threads) schedule(dynamic)
    for (int y = 0; y < planes; y++) {
        double complex *plane = NEW(double complex, (size_t)mesh->size[0] * mesh->row);
        copy_plane(mesh, rows, y, plane, false);
        fftw_execute_dft(mesh->columns_forward, plane, plane);
        for (int x = 0; x < mesh->size[0]; x++)
            for (int z = 0; z < mesh->row; z++)
                plane[x * mesh->row + z] *= influence(mesh, dispersion, (int[]){x, first + y, z});
        fftw_execute_dft(mesh->columns_backward, plane, plane);
        copy_plane(mesh, rows, y, plane, true);
        free(plane);
    }
}

// Frees `rows`. Leaves in `counts` what sends them back.
static double complex *trade_rows(const Mesh *mesh, double complex *rows, int *counts)
{
    if (mesh->ranks == 1)
        return rows;
    double complex *traded = comm_deliver(mesh->region->comm, rows, mesh->row * sizeof *rows, counts);
    free(rows);
    return traded;
}

// ---- The whole trip ----

// Returns the rows of the potential that all ranks' atoms give, with these weights by topology index.
static double complex *find_potential(const Mesh *mesh, bool dispersion, const double *weights)
{
    const int planes = slab_planes(mesh, 0, mesh->rank);
    Arrivals in = send_points(mesh, weights, NULL, mesh->region->own, NULL);
    double complex *rows = NEW(double complex, (size_t)mesh->size[1] * planes * mesh->row);
    visit_slab(mesh, &in, rows, NULL);
    arrivals_free(&in);
    int *counts = NEW(int, mesh->ranks);
    for (int r = 0; r < mesh->ranks; r++)
        counts[r] = slab_planes(mesh, 1, r) * planes;
    rows = trade_rows(mesh, rows, counts);
    solve_slab(mesh, dispersion, rows);
    rows = trade_rows(mesh, rows, counts);
    free(counts);
    return rows;
}

// Adds to `total`, by probe, the field of an interaction whose coefficient is the product of the probe's weight in
// `feels` and the other atom's in `gives`.
static void add_fields(const Mesh *mesh, bool dispersion, const double *gives, const double *feels,
                       const Sample *probes, int count, Field *total)
{
    double complex *rows = find_potential(mesh, dispersion, gives);
    int *sent = NEW(int, (size_t)count * mesh->order);
    Arrivals in = send_points(mesh, feels, probes, count, sent);
    Field(*fields)[HIGHEST_ORDER] = memory_allocate(in.count, sizeof *fields); // by plane, so threads share none
    visit_slab(mesh, &in, rows, fields);
    Field(*answers)[HIGHEST_ORDER] = comm_deliver(mesh->region->comm, fields, sizeof *fields, in.counts);
    for (int r = 0, n = 0; r < mesh->ranks; r++)
        for (const int end = n + in.counts[r]; n < end; n++)
            for (int i = 0; i < mesh->order; i++) {
                total[sent[n]].potential += answers[n][i].potential;
                for (int d = 0; d < 3; d++)
                    total[sent[n]].gradient[d] += answers[n][i].gradient[d];
            }
    free(answers);
    free(fields);
    arrivals_free(&in);
    free(sent);
    free(rows);
}

// By the binomial theorem, a Lorentz-Berthelot c6 is the sum over n of C(6, n)/64 times two atoms' sqrt(c6) sigma^(n-3)
// and sqrt(c6) sigma^(3-n). A geometric c6 is the product for n = 3.
static void add_dispersion_fields(const Mesh *mesh, const Sample *probes, int count, Field *total)
{
    static const double binomial[7] = {1, 6, 15, 20, 15, 6, 1};
    const System *system = mesh->region->model.system;
    const bool geometric = system->settings.lj_mesh == LJ_MESH_GEOMETRIC;
    double *gives = NEW(double, system->topology_atoms), *feels = NEW(double, system->topology_atoms);
    for (int n = geometric ? 3 : 0; n <= (geometric ? 3 : 6); n++) {
        for (int index = 0; index < system->topology_atoms; index++) {
            const int type = system->topology[index].lj_type;
            const double c6 = reference_wave_c6(system, type, type),
                         c12 = system->lj[type * (system->lj_types + 1)].c12;
            const double factor = c6 > 0 ? pow(c12 / c6, (n - 3) / 6.0) : 1;
            gives[index] = sqrt(c6) * factor;
            feels[index] = sqrt(c6) / factor * (geometric ? 1 : binomial[n] / 64);
        }
        add_fields(mesh, true, gives, feels, probes, count, total);
    }
    free(feels);
    free(gives);
}

static Mesh mesh_create(const Region *region)
{
    const Settings *settings = &region->model.system->settings;
    const int *size = settings->mesh, row = size[2] / 2 + 1;
    Mesh mesh = {region, settings->mesh_order, comm_size(region->comm), comm_rank(region->comm), .row = row};
    for (int d = 0; d < 3; d++) {
        mesh.size[d] = size[d];
        mesh.damping[d] = spline_damping(mesh.order, size[d]);
    }
    // With these flags FFTW leaves the arrays alone while it plans, and a plan works on any others.
    const unsigned flags = FFTW_ESTIMATE | FFTW_UNALIGNED;
    double real = 0;
    double complex wave = 0;
    const int stride = (int)fmax(slab_planes(&mesh, 0, mesh.rank), 1) * row;
    const fftw_iodim there[2] = {{size[1], size[2], stride}, {size[2], 1, 1}};
    const fftw_iodim back[2] = {{size[1], stride, size[2]}, {size[2], 1, 1}};
    const fftw_iodim along = {size[0], row, row}, across = {row, 1, 1};
    mesh.plane_forward = fftw_plan_guru_dft_r2c(2, there, 0, NULL, &real, &wave, flags);
    mesh.plane_backward = fftw_plan_guru_dft_c2r(2, back, 0, NULL, &wave, &real, flags);
    mesh.columns_forward = fftw_plan_guru_dft(1, &along, 1, &across, &wave, &wave, FFTW_FORWARD, flags);
    mesh.columns_backward = fftw_plan_guru_dft(1, &along, 1, &across, &wave, &wave, FFTW_BACKWARD, flags);
    return mesh;
}

static void mesh_free(Mesh *mesh)
{
    for (int d = 0; d < 3; d++)
        free(mesh->damping[d]);
    fftw_destroy_plan(mesh->plane_forward);
    fftw_destroy_plan(mesh->plane_backward);
    fftw_destroy_plan(mesh->columns_forward);
    fftw_destroy_plan(mesh->columns_backward);
}

void region_add_mesh(const Region *region, Scales scales, Sample *probes, int count)
{
    const Evaluation *model = &region->model;
    const System *system = model->system;
    Mesh mesh = mesh_create(region);
    Field *total = NEW(Field, count);
    double *charges = NEW(double, system->topology_atoms);
    for (int index = 0; index < system->topology_atoms; index++)
        charges[index] = system->topology[index].charge;
    if (model->beta > 0)
        add_fields(&mesh, false, charges, charges, probes, count, total);
    if (model->lj_beta > 0)
        add_dispersion_fields(&mesh, probes, count, total);

    for (int n = 0; n < count; n++) {
        for (int d = 0; d < 3; d++) {
            double per_nm[3];
            box_to_fractions(model->box, (double[]){d == 0, d == 1, d == 2}, per_nm);
            for (int e = 0; e < 3; e++)
                probes[n].force[d] -= total[n].gradient[e] * mesh.size[e] * per_nm[e];
        }
        // The mesh's potentials vary over 1/beta. The atom's own may cancel against the others', but not its error.
        const double beta = fmax(model->beta, model->lj_beta),
                     q = charges[region->particles[probes[n].atom].topology_index];
        const double size = beta * (fabs(total[n].potential) + model->coulomb_factor * q * q * model->beta);
        bound_rounding(&probes[n].error_bounds, size, beta * size, scales.cell_rounding);
    }
    free(charges);
    free(total);
    mesh_free(&mesh);
}
