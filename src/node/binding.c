#include "node/binding.h"

#include <limits.h>
#include <string.h>

#include "core/memory.h"

// What is known of a rank so far.
typedef struct {
    const BindingRequest *request;
    Binding *binding;
    CpuSet region; // where its cores are to be found
    CpuSet held;   // what it has taken there
    bool crowded;
} NodeRank;

typedef struct {
    const Topology *topology;
    int count; // of the ranks that work
    NodeRank *ranks, *end;
    int cpu_uses[CPU_SETSIZE], core_uses[CPU_SETSIZE];
} Node;

static bool intersect(const CpuSet *a, const CpuSet *b)
{
    CpuSet both;
    CPU_AND(&both, a, b);
    return CPU_COUNT(&both) > 0;
}

static CpuSet cores_of(const Topology *topology, const CpuSet *cpus)
{
    CpuSet cores;
    CPU_ZERO(&cores);
    for (int c = 0; c < topology->count; c++)
        if (CPU_ISSET(c, cpus))
            CPU_SET(topology->cpu[c].core, &cores);
    return cores;
}

static int count_cores(const Topology *topology, const CpuSet *cpus)
{
    const CpuSet cores = cores_of(topology, cpus);
    return CPU_COUNT(&cores);
}

static void hold(Node *node, NodeRank *rank, int cpu)
{
    CPU_SET(cpu, &rank->held);
    node->cpu_uses[cpu]++;
    node->core_uses[node->topology->cpu[cpu].core]++;
}

// Returns whether every busy thread has a CPU to itself.
static bool judge_room(const Node *node)
{
    bool roomy = true;
    for (NodeRank *rank = node->ranks; rank < node->end; rank++) {
        for (int c = 0; c < node->topology->count; c++)
            rank->crowded |= CPU_ISSET(c, &rank->held) && node->cpu_uses[c] > 1;
        roomy &= !rank->crowded;
    }
    return roomy;
}

// ---- GPUs ----

static int gpu_users(const Node *node, const GpuIdentity *gpu)
{
    int users = 0;
    for (NodeRank *rank = node->ranks; rank < node->end; rank++)
        users += rank->binding->gpu >= 0 && strcmp(rank->request->gpus[rank->binding->gpu].id, gpu->id) == 0;
    return users;
}

static bool is_near(const Node *node, const GpuIdentity *gpu, const CpuSet *cpus)
{
    CpuSet near;
    topology_near(node->topology, gpu->pci, &near);
    return intersect(&near, cpus);
}

// In round n, a GPU takes an nth rank: a near one if there is any, and else a far one, since distance costs less than
// sharing.
static void choose_gpus(const Node *node)
{
    for (int pass = 0; pass < 2 * node->count; pass++)
        for (NodeRank *rank = node->ranks; rank < node->end; rank++)
            for (int n = 0; n < rank->request->choice_count && rank->binding->gpu < 0; n++) {
                const GpuIdentity *gpu = &rank->request->gpus[rank->request->choices[n]];
                if (gpu_users(node, gpu) <= pass / 2 && (pass % 2 || is_near(node, gpu, &rank->region)))
                    rank->binding->gpu = rank->request->choices[n];
            }
}

static void narrow_to_gpu(const Node *node, NodeRank *rank)
{
    CpuSet near;
    topology_near(node->topology, rank->request->gpus[rank->binding->gpu].pci, &near);
    if (intersect(&near, &rank->region))
        CPU_AND(&rank->region, &rank->region, &near);
}

static void judge_gpu(const Node *node, const BindingRequest *request, Binding *binding)
{
    CpuSet near;
    binding->locality_unknown = !topology_near(node->topology, request->gpus[binding->gpu].pci, &near);
    binding->warnings |= !intersect(&near, &binding->cpus) << WARNING_FAR_GPU;
    binding->warnings |= (gpu_users(node, &request->gpus[binding->gpu]) > 1 && !request->mps) << WARNING_NO_MPS;
    for (int g = 0; g < request->gpu_count; g++)
        binding->warnings |= (gpu_users(node, &request->gpus[g]) == 0) << WARNING_IDLE_GPU;
}

// ---- Cores, shared out evenly ----

// Each core is split evenly between the ranks that may use it. Returns the whole cores that this makes for one.
static int fair_share(const Node *node, const NodeRank *rank, const int *core_users)
{
    const CpuSet cores = cores_of(node->topology, &rank->region);
    double share = 1e-6; // so that three thirds make a whole
    for (int core = 0; core < node->topology->count; core++)
        share += CPU_ISSET(core, &cores) ? 1.0 / core_users[core] : 0;
    return (int)share;
}

// Ranks with the same region start at even distances through it, so that none straddles two sockets without need.
static int starting_cpu(const Node *node, const NodeRank *rank)
{
    int before = 0, alike = 1;
    for (NodeRank *other = node->ranks; other < node->end; other++)
        if (other != rank && CPU_EQUAL(&other->region, &rank->region)) {
            alike++;
            before += other < rank;
        }
    int to_skip = count_cores(node->topology, &rank->region) * before / alike, c = 0;
    for (int core = -1;; c++)
        if (CPU_ISSET(c, &rank->region) && node->topology->cpu[c].core != core) {
            core = node->topology->cpu[c].core;
            if (to_skip-- == 0)
                return c;
        }
}

// Takes the least used CPU of the region that the rank lacks, or all of its core. False if it lacks none.
static bool take(Node *node, NodeRank *rank, int start, bool whole_core)
{
    const Topology *topology = node->topology;
    int best = -1, least = INT_MAX;
    for (int n = 0; n < topology->count; n++) {
        const int c = (start + n) % topology->count;
        const int use = node->cpu_uses[c] * CPU_SETSIZE + node->core_uses[topology->cpu[c].core];
        if (CPU_ISSET(c, &rank->region) && !CPU_ISSET(c, &rank->held) && use < least) {
            best = c;
            least = use;
        }
    }
    for (int c = 0; best >= 0 && c < topology->count; c++)
        if (c == best ||
            (whole_core && topology->cpu[c].core == topology->cpu[best].core && CPU_ISSET(c, &rank->region)))
            hold(node, rank, c);
    return best >= 0;
}

static void take_share(Node *node, NodeRank *rank, int share)
{
    const BindingRequest *request = rank->request;
    const int start = starting_cpu(node, rank);
    const int threads = rank->binding->threads = request->threads > 0 ? request->threads : share > 0 ? share : 1;
    if (share == 0)
        take(node, rank, start, false);
    for (int n = 0; n < share && (n < threads || !request->uses_team); n++)
        take(node, rank, start, true);
}

// A CPU for each thread: the first of every core that the rank holds, then the second, and so on.
static CpuSet cpus_of_team(const Topology *topology, CpuSet left, int threads)
{
    CpuSet cpus;
    CPU_ZERO(&cpus);
    while (threads > 0 && CPU_COUNT(&left) > 0)
        for (int c = 0, core = -1; c < topology->count && threads > 0; c++)
            if (CPU_ISSET(c, &left) && topology->cpu[c].core != core) {
                core = topology->cpu[c].core;
                CPU_CLR(c, &left);
                CPU_SET(c, &cpus);
                threads--;
            }
    return cpus;
}

// Returns what judge_room does.
static bool share_cores(Node *node)
{
    int *core_users = NEW(int, CPU_SETSIZE);
    memset(node->cpu_uses, 0, sizeof node->cpu_uses);
    memset(node->core_uses, 0, sizeof node->core_uses);
    for (NodeRank *rank = node->ranks; rank < node->end; rank++) {
        const CpuSet cores = cores_of(node->topology, &rank->region);
        for (int core = 0; core < node->topology->count; core++)
            core_users[core] += CPU_ISSET(core, &cores) != 0;
        CPU_ZERO(&rank->held);
        rank->crowded = false;
    }
    for (int size = 1; size <= node->topology->count; size++) // those with the least choice go first
        for (NodeRank *rank = node->ranks; rank < node->end; rank++)
            if (CPU_COUNT(&rank->region) == size)
                take_share(node, rank, fair_share(node, rank, core_users));
    free(core_users);
    for (NodeRank *rank = node->ranks; rank < node->end; rank++) {
        Binding *binding = rank->binding;
        while (rank->request->uses_team && CPU_COUNT(&rank->held) < binding->threads && !rank->crowded)
            rank->crowded = !take(node, rank, 0, false);
        binding->cpus =
            rank->request->uses_team ? cpus_of_team(node->topology, rank->held, binding->threads) : rank->held;
    }
    return judge_room(node);
}

// Ranks go to the cores near their GPUs, unless those are too few.
static bool share_cores_near_gpus(Node *node)
{
    for (NodeRank *rank = node->ranks; rank < node->end; rank++)
        if (rank->binding->gpu >= 0)
            narrow_to_gpu(node, rank);
    if (share_cores(node))
        return true;
    for (NodeRank *rank = node->ranks; rank < node->end; rank++)
        rank->region = rank->request->allowed;
    return share_cores(node);
}

// Independent jobs would all pin to the same cores. That does no harm only if each leaves next to none free.
static bool fills_node(const Node *node)
{
    CpuSet all;
    CPU_ZERO(&all);
    for (const NodeRank *rank = node->ranks; rank < node->end; rank++)
        CPU_OR(&all, &all, &rank->region);
    int taken = 0;
    for (int core = 0; core < node->topology->count; core++)
        taken += node->core_uses[core] > 0;
    return 8 * taken >= 7 * count_cores(node->topology, &all);
}

// ---- Cores, by offset and stride ----

// The ranks that are allowed the same CPUs as some rank.
typedef struct {
    int ranks;
    int64_t threads; // at least 1 for each
    int before;      // the threads of those that come before that rank
} RanksAlike;

static RanksAlike ranks_alike(const Node *node, const NodeRank *rank)
{
    RanksAlike alike = {0};
    for (const NodeRank *other = node->ranks; other < node->end; other++)
        if (CPU_EQUAL(&other->request->allowed, &rank->request->allowed)) {
            alike.ranks++;
            alike.threads += other->request->threads > 0 ? other->request->threads : 1;
            alike.before += other < rank ? other->binding->threads : 0;
        }
    return alike;
}

// -pin on packs a job of a given size from offset 0, so that another fits behind it.
static bool is_packed(const Node *node, PinRule rule)
{
    bool plain = rule.always;
    for (const NodeRank *rank = node->ranks; rank < node->end; rank++)
        plain &= rank->request->threads > 0 && rank->request->gpu_count == 0 &&
                 ranks_alike(node, rank).threads <= CPU_COUNT(&rank->region);
    return plain || rule.offset > 0 || rule.stride > 0;
}

static int count_slots(int cpus, PinRule rule)
{
    return cpus > rule.offset ? (cpus - rule.offset - 1) / rule.stride + 1 : 0;
}

// The threads of ranks alike, one after another, take every stride-th of their CPUs from the offset on.
static bool pack_rank(Node *node, NodeRank *rank, PinRule rule, Error *error)
{
    const RanksAlike alike = ranks_alike(node, rank);
    const int cpus = CPU_COUNT(&rank->region);
    if (rule.stride == 0) {
        rule.stride = cpus / count_cores(node->topology, &rank->region);
        rule.stride = count_slots(cpus, rule) >= alike.threads ? rule.stride : 1;
    }
    const int slots = count_slots(cpus, rule);
    if (slots < alike.threads)
        return error_set(error, STATUS_BAD_INPUT,
                         "-pinoffset %d with -pinstride %d leaves %d of the %d hardware threads that the launcher "
                         "allows, and the ranks there need %lld",
                         rule.offset, rule.stride, slots, cpus, (long long)alike.threads);
    Binding *binding = rank->binding;
    binding->threads =
        rank->request->threads > 0 ? rank->request->threads : 1 + (slots - (int)alike.threads) / alike.ranks;
    for (int c = 0, position = -rule.offset; CPU_COUNT(&rank->held) < binding->threads; c++) {
        if (!CPU_ISSET(c, &rank->region))
            continue;
        if (position >= alike.before * rule.stride && position % rule.stride == 0)
            hold(node, rank, c);
        position++;
    }
    rank->region = binding->cpus = rank->held;
    return true;
}

// ---- Bindings ----

static void finish_binding(const Node *node, NodeRank *rank, Pinning pinning)
{
    const BindingRequest *request = rank->request;
    Binding *binding = rank->binding;
    binding->pinning = request->openmp_binds ? UNPINNED_FOR_OPENMP : pinning;
    if (binding->pinning != PINNED)
        binding->cpus = request->allowed;
    // OpenMP starts every rank's team at the first of its places.
    for (NodeRank *other = node->ranks; other < node->end; other++)
        rank->crowded |=
            request->openmp_binds && other != rank && intersect(&other->request->allowed, &request->allowed);
    binding->warnings = rank->crowded << WARNING_OVERLAP;
    if (binding->gpu >= 0)
        judge_gpu(node, request, binding);
}

static bool bind_workers(Node *node, PinRule rule, Error *error)
{
    const bool packed = is_packed(node, rule);
    for (NodeRank *rank = node->ranks; packed && rank < node->end; rank++)
        if (!pack_rank(node, rank, rule, error))
            return false;
    choose_gpus(node);
    const bool roomy = packed ? judge_room(node) : share_cores_near_gpus(node);
    const Pinning pinning = rule.never              ? UNPINNED_BY_FLAG
                            : packed || rule.always ? PINNED
                            : !roomy                ? UNPINNED_CROWDED
                            : fills_node(node)      ? PINNED
                                                    : UNPINNED_SMALL_JOB;
    for (NodeRank *rank = node->ranks; rank < node->end; rank++)
        finish_binding(node, rank, pinning);
    return true;
}

// Whether the job has been given cores to which the launcher has bound none of its ranks.
static bool leaves_cores_idle(const Topology *topology, const BindingRequest *requests, int ranks)
{
    CpuSet bound;
    CPU_ZERO(&bound);
    for (int r = 0; r < ranks; r++)
        CPU_OR(&bound, &bound, &requests[r].allowed);
    return count_cores(topology, &bound) < count_cores(topology, &topology->granted) &&
           CPU_COUNT(&bound) < topology->slots;
}

// A rank with a GPU has no work for them, and one that was told its threads may have all the cores that it needs.
static bool would_use_more_cores(const Topology *topology, const BindingRequest *request)
{
    return request->works && request->gpu_count == 0 &&
           (request->threads == 0 || request->threads > count_cores(topology, &request->allowed));
}

bool bindings_assign(const Topology *topology, PinRule rule, const BindingRequest *requests, int ranks,
                     Binding *bindings, Error *error)
{
    Node node = {.topology = topology, .ranks = NEW(NodeRank, ranks)};
    for (int r = 0; r < ranks; r++) {
        bindings[r] = (Binding){.gpu = -1, .threads = 1, .pinning = UNPINNED_SMALL_JOB};
        if (requests[r].works)
            node.ranks[node.count++] =
                (NodeRank){.request = &requests[r], .binding = &bindings[r], .region = requests[r].allowed};
    }
    node.end = node.ranks + node.count;
    const bool ok = node.count == 0 || bind_workers(&node, rule, error);
    const bool idle_cores = leaves_cores_idle(topology, requests, ranks);
    for (int r = 0; r < ranks; r++)
        bindings[r].warnings |= (idle_cores && would_use_more_cores(topology, &requests[r])) << WARNING_IDLE_CORES;
    free(node.ranks);
    return ok;
}
