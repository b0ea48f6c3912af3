#include "node/placement.h"

#include <ctype.h>
#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "node/binding.h"

enum { MAX_GPU_LIST = 256 };

static bool choose_role(const PlacementRequest *options, const Comm *world, bool has_mesh, Role *role, Error *error)
{
    if (options->role) {
        *role = *options->role;
        return true;
    }
    const int ranks = comm_size(world);
    const int apart = options->mesh_ranks >= 0 ? options->mesh_ranks : has_mesh && ranks > 1;
    if (apart >= ranks)
        return error_set(error, STATUS_BAD_INPUT, "-npme %d leaves no rank for the domains: the run has %d rank%s",
                         apart, ranks, ranks == 1 ? "" : "s");
    *role = comm_rank(world) < ranks - apart ? ROLE_DOMAIN : has_mesh ? ROLE_MESH : ROLE_IDLE;
    return true;
}

// ---- Back ends ----

typedef struct {
    Target target;
    const char *flag; // that asks for it
} Wish;

static const char *target_name(Target target)
{
    return target == TARGET_GPU ? "gpu" : "cpu";
}

static const char *gpu_list_name(const PlacementRequest *options)
{
    return options->gpu_variable ? options->gpu_variable : options->gpu_tasks ? "-gputasks" : "-gpu_id";
}

static bool backend_fits(const Backend *backend, Target target)
{
    return target == TARGET_AUTO || backend_device_info(backend, 0).gpu == (target == TARGET_GPU);
}

// The first back end that has a GPU, or else the CPU's own.
// A wish for the CPU asks no other back end anything, because even counting GPUs starts their driver.
static const Backend *best_backend(Wish wish, Error *error)
{
    const Backend *cpu = backend_named("cpu");
    if (wish.target == TARGET_CPU)
        return cpu;
    char reasons[1024] = "";
    for (int b = 0; backend_at(b); b++) {
        const Backend *backend = backend_at(b);
        Error why = {0};
        const size_t used = strlen(reasons);
        if (backend_device_count(backend, &why) == 0)
            snprintf(reasons + used, sizeof reasons - used, " (%s: %.400s)", backend_name(backend), why.message);
        else if (backend_fits(backend, TARGET_GPU))
            return backend;
        else if (backend != cpu)
            snprintf(reasons + used, sizeof reasons - used, " (%s: its device is not a GPU)", backend_name(backend));
    }
    if (wish.target == TARGET_AUTO)
        return cpu;
    error_set(error, STATUS_BAD_INPUT, "%s asks for a GPU, but there is none%s", wish.flag, reasons);
    return NULL;
}

static const Backend *named_backend(const Backend *backend, Wish wish, Error *error)
{
    Error why = {0};
    if (backend_device_count(backend, &why) == 0)
        error_set(error, STATUS_BAD_INPUT, "-backend %s has no device: %s", backend_name(backend), why.message);
    else if (!backend_fits(backend, wish.target))
        error_set(error, STATUS_BAD_INPUT, "-backend %s contradicts %s: its device is %s", backend_name(backend),
                  wish.flag, backend_device_info(backend, 0).name);
    else
        return backend;
    return NULL;
}

static const Backend *choose_backend(const PlacementRequest *options, Role role, bool does_all, Error *error)
{
    const Wish pairs = {options->pair_target, options->pair_target == TARGET_GPU ? "-nb gpu" : "-nb cpu"};
    const Wish mesh = {options->mesh_target, options->mesh_target == TARGET_GPU ? "-pme gpu" : "-pme cpu"};
    if (does_all && pairs.target != TARGET_AUTO && mesh.target != TARGET_AUTO && pairs.target != mesh.target) {
        error_set(
            error, STATUS_BAD_INPUT,
            "-nb %s with -pme %s needs a PME rank, because a single rank has one device unless -workload is gromacs",
            target_name(pairs.target), target_name(mesh.target));
        return NULL;
    }

    // Unless -pme says otherwise, the mesh goes where the pairs go.
    Wish wish = (does_all || role == ROLE_MESH) && mesh.target != TARGET_AUTO ? mesh : pairs;
    if (wish.target == TARGET_AUTO && (options->gpu_ids || options->gpu_tasks))
        wish = (Wish){TARGET_GPU, gpu_list_name(options)};
    if (role == ROLE_IDLE)
        return backend_named("cpu");
    if (!options->backend)
        return best_backend(wish, error);
    if (role == ROLE_MESH && mesh.target == TARGET_CPU) {
        const Backend *backend = named_backend(options->backend, (Wish){TARGET_AUTO, ""}, error);
        return backend && (options->host_works || !backend_fits(backend, TARGET_CPU)) ? backend_named("cpu") : backend;
    }
    return named_backend(options->backend, wish, error);
}

bool placement_has_device(const PlacementRequest *options)
{
    const Backend *backend = choose_backend(options, ROLE_DOMAIN, false, &(Error){0});
    return backend && strcmp(backend_name(backend), "cpu") != 0;
}

bool placement_has_gpu(const PlacementRequest *options)
{
    Error error; // placement_choose meets it again
    const Backend *backend = choose_backend(options, ROLE_DOMAIN, false, &error);
    return backend && backend_device_info(backend, 0).gpu;
}

// ---- GPUs ----

// Reads "011" or "0,1,1". Returns the count, or 0 if the text is neither.
static int parse_gpu_list(const char *text, int ids[MAX_GPU_LIST])
{
    const bool commas = strchr(text, ',') != NULL;
    int count = 0;
    while (count < MAX_GPU_LIST && isdigit((unsigned char)*text)) {
        long id = *text++ - '0';
        while (commas && isdigit((unsigned char)*text) && id < 1000000)
            id = 10 * id + (*text++ - '0');
        ids[count++] = (int)id;
        if (commas && *text == ',')
            text++;
        else if (commas)
            break;
    }
    return *text ? 0 : count;
}

// Narrows the request's choices to what the flags allow. This rank is number `turn` of the node's `users` ranks that
// need a GPU.
static bool apply_gpu_list(const PlacementRequest *options, int turn, int users, bool does_all, BindingRequest *request,
                           Error *error)
{
    const int devices = request->gpu_count;
    const char *list = options->gpu_tasks ? options->gpu_tasks : options->gpu_ids;
    const char *flag = gpu_list_name(options);
    if (!list)
        return true;

    int ids[MAX_GPU_LIST];
    const int count = parse_gpu_list(list, ids);
    if (count == 0)
        return error_set(error, STATUS_BAD_INPUT, "%s takes GPU numbers, as in 01 or 0,1, not '%s'", flag, list);
    for (int i = 0; i < count; i++)
        if (ids[i] >= devices)
            return error_set(error, STATUS_BAD_INPUT, "%s names GPU %d, but the node has %d, numbered from 0", flag,
                             ids[i], devices);
    // To GROMACS, the pairs and the mesh of a single rank are two tasks.
    const bool two_tasks = does_all && count == 2 * users && ids[2 * turn] == ids[2 * turn + 1];
    if (options->gpu_tasks && count != users && !two_tasks)
        return error_set(error, STATUS_BAD_INPUT,
                         "%s %s should name one GPU for each rank of the node that needs one, which is %d", flag, list,
                         users);
    bool fixed = options->gpu_tasks; // and so is a list that repeats a GPU, to give it more turns
    for (int i = 0; i < count; i++)
        for (int before = 0; before < i; before++)
            fixed |= ids[before] == ids[i];
    request->choice_count = fixed ? 1 : count;
    memcpy(request->choices, fixed ? &ids[two_tasks ? 2 * turn : turn % count] : ids,
           request->choice_count * sizeof *ids);
    return true;
}

// Collective over the node. `backend` is NULL on a rank that has failed.
static bool request_device(const PlacementRequest *options, const Comm *node, const Backend *backend, bool does_all,
                           BindingRequest *request, Error *error)
{
    const DeviceInfo first = backend ? backend_device_info(backend, 0) : (DeviceInfo){0};
    Comm *users = comm_subset(node, first.gpu);
    const int turn = comm_rank(users), user_count = comm_size(users);
    comm_destroy(users);
    request->uses_team = first.threaded || options->host_works;
    if (!first.gpu)
        return true;
    request->mps = first.mps;
    const int devices = backend_device_count(backend, error);
    request->gpu_count = request->choice_count = devices < MAX_NODE_GPUS ? devices : MAX_NODE_GPUS;
    for (int g = 0; g < request->gpu_count; g++)
        request->choices[g] = g;
    gpu_identify(backend, request->gpu_count, request->gpus);
    return apply_gpu_list(options, turn, user_count, does_all, request, error);
}

static bool check_gpu_flags(const PlacementRequest *options, const RankPlace *places, int ranks, Error *error)
{
    if (options->gpu_ids && options->gpu_tasks)
        return error_set(error, STATUS_BAD_INPUT, "give -gpu_id or -gputasks, not both");
    bool any = false;
    for (int r = 0; r < ranks; r++)
        any |= places[r].gpu;
    if (!any && (options->gpu_ids || options->gpu_tasks))
        return error_set(error, STATUS_BAD_INPUT, "%s names GPUs, but the other flags put all work on the CPU",
                         gpu_list_name(options));
    return true;
}

// ---- Threads ----

static bool request_threads(const PlacementRequest *options, int *threads, Error *error)
{
    const char *text = getenv("OMP_NUM_THREADS");
    if (!text || !*text) {
        *threads = options->threads;
        return true;
    }
    char *end = NULL;
    const long count = strtol(text, &end, 10);
    if (count < 1 || count > INT_MAX || (*end && *end != ',')) // a list goes on with nested levels, which are unused
        return error_set(error, STATUS_BAD_INPUT, "OMP_NUM_THREADS should be a positive number, not '%s'", text);
    if (options->threads > 0 && options->threads != count)
        return error_set(error, STATUS_BAD_INPUT, "-ntomp %d contradicts OMP_NUM_THREADS=%s", options->threads, text);
    *threads = (int)count;
    return true;
}

int placement_guess_threads(const PlacementRequest *options, int node_ranks)
{
    int threads = 0;
    if (request_threads(options, &threads, &(Error){0}) && threads > 0) // placement_choose meets the error again
        return threads;
    const int share = (int)sysconf(_SC_NPROCESSORS_ONLN) / node_ranks, allowed = omp_get_num_procs();
    return share < 1 ? 1 : share < allowed ? share : allowed;
}

static bool check_pin_flags(const PlacementRequest *options, Error *error)
{
    if (options->pin_offset == 0 && options->pin_stride == 0)
        return true;
    if (options->pin == CHOICE_NO)
        return error_set(error, STATUS_BAD_INPUT, "-pin off contradicts -pinoffset and -pinstride");
    if (omp_get_proc_bind() != omp_proc_bind_false)
        return error_set(error, STATUS_BAD_INPUT, "OMP_PROC_BIND or OMP_PLACES contradicts -pinoffset and -pinstride");
    return true;
}

// ---- Bindings ----

static void name_gpu(const GpuIdentity *gpu, const BindingRequest *requests, int ranks, RankPlace *place)
{
    memcpy(place->gpu_id, gpu->id, sizeof place->gpu_id);
    for (int r = 0; r < ranks; r++)
        for (int g = 0; g < requests[r].gpu_count; g++)
            place->part_of_card |= gpu_parts_of_one_card(gpu, &requests[r].gpus[g]);
}

// Collective over the node, whose first rank decides for all.
static bool find_binding(const PlacementRequest *options, const Comm *node, BindingRequest *request, RankPlace *place,
                         Error *error)
{
    const int ranks = comm_size(node);
    const bool decides = comm_rank(node) == 0;
    double gpus = request->gpu_count;
    comm_sum(node, &gpus, 1);
    Topology *topology = topology_load(decides && gpus > 0);
    request->allowed = topology_binding(topology);
    request->openmp_binds = omp_get_proc_bind() != omp_proc_bind_false;
    BindingRequest *requests = NEW(BindingRequest, ranks);
    Binding *bindings = NEW(Binding, ranks);
    comm_share(node, request, requests, sizeof *request);
    const PinRule rule = {options->pin == CHOICE_YES, options->pin == CHOICE_NO, options->pin_offset,
                          options->pin_stride};
    const bool ok =
        comm_agree(node, !decides || bindings_assign(topology, rule, requests, ranks, bindings, error), error);
    comm_broadcast(node, 0, bindings, ranks * sizeof *bindings);

    const Binding *binding = &bindings[comm_rank(node)];
    place->gpu = binding->gpu >= 0;
    place->device_index = place->gpu ? binding->gpu : 0;
    if (ok && place->gpu)
        name_gpu(&request->gpus[binding->gpu], requests, ranks, place);
    place->threads = binding->threads;
    place->uses_team = request->uses_team;
    place->cpus = binding->cpus;
    place->pinning = binding->pinning;
    place->warnings = binding->warnings;
    place->locality_unknown = binding->locality_unknown;
    topology_describe(topology, place);
    free(bindings);
    free(requests);
    topology_destroy(topology);
    return ok;
}

bool placement_choose(const PlacementRequest *options, const Comm *world, bool has_mesh, RankPlace *places,
                      Error *error)
{
    RankPlace place = {0};
    BindingRequest request = {0};
    gethostname(place.host, sizeof place.host - 1);
    const bool does_all = has_mesh && (comm_size(world) == 1 || options->mesh_ranks == 0);
    const Backend *backend = NULL;
    if (choose_role(options, world, has_mesh, &place.role, error) &&
        request_threads(options, &request.threads, error) && check_pin_flags(options, error))
        backend = choose_backend(options, place.role, does_all && !options->host_works, error);
    bool ok = comm_agree(world, backend != NULL, error);
    const int most_threads = options->total_threads > comm_size(world) ? options->total_threads / comm_size(world) : 1;
    if (options->total_threads > 0 && (request.threads == 0 || request.threads > most_threads))
        request.threads = most_threads;

    // Ranks that have failed go on as idle ones, for the sake of the job's other simulations.
    Comm *node = comm_node(options->job ? options->job : world);
    ok = comm_agree(world, request_device(options, node, ok ? backend : NULL, does_all, &request, error) && ok, error);
    request.works = ok && place.role != ROLE_IDLE;
    const bool bound = find_binding(options, node, &request, &place, ok ? error : &(Error){0});
    comm_destroy(node);
    if (!ok || !comm_agree(world, bound, error))
        return false;

    const DeviceInfo info = backend_device_info(backend, place.device_index);
    snprintf(place.backend, sizeof place.backend, "%s", backend_name(backend));
    memcpy(place.device, info.name, sizeof place.device);
    memcpy(place.driver, info.driver, sizeof place.driver);
    memcpy(place.pci, info.pci, sizeof place.pci);
    comm_share(world, &place, places, sizeof place);
    return comm_agree(world, check_gpu_flags(options, places, comm_size(world), error), error);
}

// A guess would do harm, because such a library keeps to the GPU that it has first seen.
Device *placement_open_early(const PlacementRequest *options)
{
    if (options->pair_target == TARGET_CPU || options->mesh_target == TARGET_CPU) // a rank's role is not yet known
        return NULL;
    Error error; // placement_choose or placement_open meets it again
    const Backend *backend = options->backend ? options->backend : backend_named("cuda");
    if (!options->backend && backend_device_count(backend, &error) == 0)
        backend = backend_named("hip");
    const int devices = backend_device_count(backend, &error);
    const PointerKind pointers = devices > 0 ? backend_device_info(backend, 0).pointers : POINTERS_NONE;

    int ids[MAX_GPU_LIST] = {0};
    const char *list = options->gpu_tasks ? options->gpu_tasks : options->gpu_ids;
    const int count = list ? parse_gpu_list(list, ids) : devices == 1;
    bool certain = count > 0 && (pointers == POINTERS_CUDA || pointers == POINTERS_HIP);
    for (int i = 1; i < count; i++)
        certain &= ids[i] == ids[0];
    return certain ? device_open(backend, ids[0], 1, &error) : NULL;
}

// A GPU's driver starts its own threads as the device opens. Pinning comes after that, and so leaves them free.
Device *placement_open(const RankPlace *place, const Backend *named, Error *error)
{
    // That one need not be in backend_named's list.
    const Backend *backend =
        named && strcmp(backend_name(named), place->backend) == 0 ? named : backend_named(place->backend);
    Device *device = device_open(backend, place->device_index, place->threads, error);
    if (!device || place->pinning != PINNED || topology_pin(&place->cpus, place->uses_team ? place->threads : 1))
        return device;
    error_set(error, STATUS_FAILED, "cannot pin threads to cores %s of %s; use -pin off", place->cores, place->host);
    device_close(device);
    return NULL;
}

const char *placement_pinning_text(Pinning pinning)
{
    static const char *const texts[] = {
        [PINNED] = "pinned",
        [UNPINNED_BY_FLAG] = "not pinned, because of -pin off",
        [UNPINNED_FOR_OPENMP] = "bound by OpenMP, as OMP_PROC_BIND or OMP_PLACES asks",
        [UNPINNED_SMALL_JOB] = "not pinned, because the job leaves cores to others; -pin on pins them",
        [UNPINNED_CROWDED] = "not pinned, because they outnumber the cores",
    };
    return texts[pinning];
}

const char *placement_warning_name(PlaceWarning warning)
{
    static const char *const names[WARNING_COUNT] = {"overlapping_cores", "far_gpu", "idle_gpu", "no_mps",
                                                     "idle_cores"};
    return names[warning];
}
