// Each thread transforms a share of the planes one at a time, and then a share of the columns a few at a time, through
// scratch memory that stays in its cache.
//
// All plans are complex, along one axis and out of place. Those are the ones that FFTW vectorises well, and for which
// FFTW_ESTIMATE is about as good as FFTW_MEASURE, which would take time and make runs differ.
#include "backends/cpu/fft.h"

#include <fftw3.h>
#include <string.h>

#include "core/memory.h"

enum { BACKWARD, FORWARD, COLUMNS_AT_ONCE = 16 };

struct CpuFft {
    FftKind kind;
    int size[3];
    int stored;  // complex numbers in a line of the spectrum
    int pairs;   // of lines in a plane
    int columns; // in the spectrum

    // By direction, and then: whether the plane's address is an odd number of Float2s, which a plan must know;
    fftwf_plan along_z[2], along_y[2][2];
    fftwf_plan along_x[2][2]; // or whether these are the few columns that are left over.
    Float2 *scratch;
    size_t room; // of each of a thread's two arrays
};

// ---- Planes. Two real lines a and b go as one, c = a + i b, whose transform is C(k) = A(k) + i B(k). Since A(n - k)
// is the conjugate of A(k), and likewise for B, C(k) and C(n - k) together give both. ----

static void split_spectra(const Float2 *restrict c, Float2 *restrict a, Float2 *restrict b, int n)
{
    a[0] = (Float2){c[0].x, 0};
    b[0] = (Float2){c[0].y, 0};
    for (int k = 1; k <= n / 2; k++) {
        a[k] = (Float2){0.5F * (c[k].x + c[n - k].x), 0.5F * (c[k].y - c[n - k].y)};
        b[k] = (Float2){0.5F * (c[k].y + c[n - k].y), 0.5F * (c[n - k].x - c[k].x)};
    }
}

// As in any transform to real numbers, the imaginary parts at 0 and n/2 do not count.
static void join_spectra(const Float2 *restrict a, const Float2 *restrict b, Float2 *restrict c, int n)
{
    c[0] = (Float2){a[0].x, b[0].x};
    for (int k = 1; k <= n / 2; k++)
        c[k] = (Float2){a[k].x - b[k].y, a[k].y + b[k].x};
    for (int k = 1; k <= n / 2; k++)
        c[n - k] = (Float2){a[k].x + b[k].y, b[k].x - a[k].y};
    if (n % 2 == 0)
        c[n / 2] = (Float2){a[n / 2].x, b[n / 2].x};
}

static void execute(fftwf_plan plan, Float2 *in, Float2 *out)
{
    fftwf_execute_dft(plan, (fftwf_complex *)in, (fftwf_complex *)out);
}

// If the number of lines is odd, the last is its own partner.
static size_t partner(const CpuFft *fft, size_t pair)
{
    return int_min(2 * (int)pair + 1, fft->size[1] - 1);
}

static void plane_forward(const CpuFft *fft, const float *restrict plane, Float2 *waves, Float2 *one, Float2 *other)
{
    const size_t n = fft->size[2], pairs = fft->pairs, stored = fft->stored;
    for (size_t pair = 0; pair < pairs; pair++) {
        const float *a = plane + 2 * pair * n, *b = plane + partner(fft, pair) * n;
        for (size_t z = 0; z < n; z++)
            one[pair * n + z] = (Float2){a[z], b[z]};
    }
    execute(fft->along_z[FORWARD], one, other);
    for (size_t pair = 0; pair < pairs; pair++)
        split_spectra(other + pair * n, one + 2 * pair * stored, one + (2 * pair + 1) * stored, (int)n);
    if (fft->kind == FFT_LINES)
        memcpy(waves, one, fft->columns * sizeof *waves);
    else
        execute(fft->along_y[FORWARD][(uintptr_t)waves / sizeof *waves % 2], one, waves);
}

static void plane_backward(const CpuFft *fft, Float2 *waves, float *restrict plane, Float2 *one, Float2 *other)
{
    const size_t n = fft->size[2], pairs = fft->pairs, stored = fft->stored;
    const Float2 *lines = fft->kind == FFT_LINES ? waves : one;
    if (fft->kind != FFT_LINES)
        execute(fft->along_y[BACKWARD][(uintptr_t)waves / sizeof *waves % 2], waves, one);
    for (size_t pair = 0; pair < pairs; pair++)
        join_spectra(lines + 2 * pair * stored, lines + partner(fft, pair) * stored, other + pair * n, (int)n);
    execute(fft->along_z[BACKWARD], other, one);
    for (size_t pair = 0; pair < pairs; pair++) {
        float *a = plane + 2 * pair * n, *b = plane + partner(fft, pair) * n;
        for (size_t z = 0; z < n; z++) {
            a[z] = one[pair * n + z].x;
            b[z] = one[pair * n + z].y;
        }
    }
}

// ---- Running ----

typedef struct {
    const CpuFft *fft;
    bool forward;
    float *grid;
    Float2 *spectrum;
} Job;

// The spectrum was last in other threads' caches, and FFTW's strides hide from the processor what it needs next.
static void prefetch(const Float2 *numbers, size_t count)
{
    for (size_t n = 0; n < count; n += CACHE_LINE / sizeof *numbers)
        __builtin_prefetch(numbers + n, 1, 2);
    __builtin_prefetch(numbers + count - 1, 1, 2);
}

static void transform_planes(const Job *job, Float2 *scratch)
{
    const CpuFft *fft = job->fft;
    const ThreadSpan own = thread_share(fft->size[0]);
    for (size_t x = own.first; x < (size_t)own.end; x++) {
        float *plane = job->grid + x * fft->size[1] * fft->size[2];
        prefetch(job->spectrum + x * fft->columns, fft->columns);
        if (job->forward)
            plane_forward(fft, plane, job->spectrum + x * fft->columns, scratch, scratch + fft->room);
        else
            plane_backward(fft, job->spectrum + x * fft->columns, plane, scratch, scratch + fft->room);
    }
}

static void transform_columns(const Job *job, Float2 *restrict scratch)
{
    const CpuFft *fft = job->fft;
    const size_t n = fft->size[0], pitch = fft->columns;
    const ThreadSpan own = thread_share((fft->columns + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE);
    const int end = int_min(own.end * COLUMNS_AT_ONCE, fft->columns);
    for (int first = own.first * COLUMNS_AT_ONCE; first < end; first += COLUMNS_AT_ONCE) {
        const size_t count = int_min(fft->columns - first, COLUMNS_AT_ONCE);
        Float2 *columns = job->spectrum + first;
        execute(fft->along_x[job->forward][count < COLUMNS_AT_ONCE], columns, scratch);
        for (size_t x = 0; x < n; x++) {
            if (first + 2 * COLUMNS_AT_ONCE <= end)
                prefetch(columns + x * pitch + COLUMNS_AT_ONCE, COLUMNS_AT_ONCE);
            for (size_t column = 0; column < count; column++)
                columns[x * pitch + column] = scratch[column * n + x];
        }
    }
}

static void run_share(void *data, int thread, int count)
{
    (void)count;
    const Job *job = data;
    const FftKind kind = job->fft->kind;
    Float2 *scratch = job->fft->scratch + 2 * job->fft->room * thread;
    if (kind == FFT_VOLUME) {
        (job->forward ? transform_planes : transform_columns)(job, scratch);
        thread_barrier();
    }
    (kind == FFT_COLUMNS || (kind == FFT_VOLUME && job->forward) ? transform_columns : transform_planes)(job, scratch);
}

void cpu_fft_run(const CpuFft *fft, Threads *threads, bool forward, void *grid, void *spectrum)
{
    threads_run(threads, run_share, &(Job){fft, forward, grid, spectrum});
}

// ---- Planning ----

// FFTW_ESTIMATE never touches the arrays: it learns from them only how they are aligned, and that they differ.
typedef struct {
    int misalignment, stride, distance; // in Float2s: of the array, along a line, and from line to line
} Lines;

static fftwf_plan plan(int direction, int length, int count, Lines in, Lines out, bool *ok)
{
    _Alignas(CACHE_LINE) fftwf_complex from[2], to[2];
    fftwf_plan made = fftwf_plan_many_dft(1, &length, count, from + in.misalignment, NULL, in.stride, in.distance,
                                          to + out.misalignment, NULL, out.stride, out.distance,
                                          direction == FORWARD ? FFTW_FORWARD : FFTW_BACKWARD, FFTW_ESTIMATE);
    *ok &= made != NULL;
    return made;
}

CpuFft *cpu_fft_create(Context *context, FftKind kind, const int size[3], int threads)
{
    CpuFft *fft = NEW(CpuFft, 1);
    const int stored = kind == FFT_COLUMNS ? size[2] : size[2] / 2 + 1, pairs = (size[1] + 1) / 2;
    *fft = (CpuFft){kind, {size[0], size[1], size[2]}, stored, pairs, .columns = size[1] * stored};
    const size_t line = CACHE_LINE / sizeof(Float2), plane = kind == FFT_COLUMNS ? 0 : 2 * (size_t)pairs * stored;
    fft->room = (plane + line - 1) / line * line + (size_t)size[0] * COLUMNS_AT_ONCE;
    fft->scratch = aligned_alloc(CACHE_LINE, 2 * fft->room * threads * sizeof(Float2));
    bool ok = fft->scratch != NULL;
    for (int way = BACKWARD; way <= FORWARD; way++) {
        const Lines rows = {0, 1, size[2]}, across = {0, stored, 1};
        fft->along_z[way] = plan(way, size[2], pairs, rows, rows, &ok);
        for (int other = 0; other < 2; other++) {
            const Lines waves = {other, stored, 1};
            fft->along_y[way][other] =
                plan(way, size[1], stored, way == FORWARD ? across : waves, way == FORWARD ? waves : across, &ok);
            fft->along_x[way][other] = plan(way, size[0], other ? fft->columns % COLUMNS_AT_ONCE : COLUMNS_AT_ONCE,
                                            (Lines){0, fft->columns, 1}, (Lines){0, 1, size[0]}, &ok);
        }
    }
    if (ok)
        return fft;
    context_fail(context, "no memory, or no FFTW plan, for a grid of %d x %d x %d", size[0], size[1], size[2]);
    cpu_fft_destroy(fft);
    return NULL;
}

void cpu_fft_destroy(CpuFft *fft)
{
    for (int way = BACKWARD; way <= FORWARD; way++) {
        fftwf_destroy_plan(fft->along_z[way]);
        for (int other = 0; other < 2; other++) {
            fftwf_destroy_plan(fft->along_y[way][other]);
            fftwf_destroy_plan(fft->along_x[way][other]);
        }
    }
    free(fft->scratch);
    free(fft);
}
