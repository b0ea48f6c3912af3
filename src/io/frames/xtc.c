// The .xtc format. Positions are rounded to whole multiples of 1/precision, and stored as a stream of bits, the highest
// of each byte first. The stream is a series of groups of consecutive atoms, each of which has:
//
//   - One atom in full, relative to the frame's least coordinates. That is the group's second atom, if it has several.
//   - A 1 and five bits, which give the number of further atoms; or a 0, if the group before had as many.
//   - The further atoms, each as a small step from the one stored before it: the group's first, its third, and so on.
//
// Three numbers are stored as the digits of one, in the bases of their ranges. The five bits could also change the
// range of the steps, but one range suits any system that is mostly water. Blocks are then independent of each other.
#include "core/memory.h"
#include "io/frames/frame.h"

enum {
    MOST_PLAIN = 9, // a frame of so few atoms has plain floats
    LONGEST_RUN = 8,
    WIDEST_JOINED = 0xffffff // if any range is wider, each coordinate has bits of its own
};

typedef unsigned __int128 Wide;

typedef struct {
    int least[3], most[3];
    uint32_t range[3];
    int joined_bits, own_bits[3]; // the first is 0 if the others count
    int step_bits;                // for one coordinate
} Layout;

static int bit_length(Wide value)
{
    int bits = 0;
    for (; value; value >>= 1)
        bits++;
    return bits;
}

static int rounded(const FrameBlock *block, double x)
{
    return (int)lrint(x * block->system->settings.output.precision);
}

static bool fits(const FrameBlock *block)
{
    bool fit = true;
    for (int d = 0; d < 3; d++)
        fit &= fmax(-block->low[d], block->high[d]) * block->system->settings.output.precision < 1 << 29;
    return fit;
}

static Layout layout_of(const FrameBlock *block)
{
    const double bond = 0.11; // nm, to a hydrogen
    Layout layout = {.step_bits =
                         (int)fmin(fmax(ceil(log2(2 * bond * block->system->settings.output.precision)), 3), 18)};
    Wide product = 1;
    bool joined = true;
    for (int d = 0; d < 3; d++) {
        layout.least[d] = rounded(block, block->low[d]);
        layout.most[d] = rounded(block, block->high[d]);
        product *= layout.range[d] = layout.most[d] - layout.least[d] + 1;
        layout.own_bits[d] = bit_length(layout.range[d]);
        joined &= layout.range[d] <= WIDEST_JOINED;
    }
    layout.joined_bits = joined ? bit_length(product) : 0;
    return layout;
}

// ---- The stream ----

typedef struct {
    unsigned char *next;
    uint64_t pending; // its lowest `count` bits are not yet in a byte
    int count;
} Bits;

static inline void put(Bits *bits, uint32_t value, int count)
{
    bits->pending = bits->pending << count | value;
    for (bits->count += count; bits->count >= 8; bits->count -= 8)
        *bits->next++ = (unsigned char)(bits->pending >> (bits->count - 8));
}

// Its lowest byte comes first.
static inline void put_joined(Bits *bits, Wide value, int count)
{
    for (; count > 8; count -= 8, value >>= 8)
        put(bits, (uint8_t)value, 8);
    put(bits, (uint32_t)value, count);
}

static void put_atom(Bits *bits, const Layout *layout, const int atom[3])
{
    Wide joined = 0;
    for (int d = 0; d < 3; d++)
        if (layout->joined_bits)
            joined = joined * layout->range[d] + (uint32_t)(atom[d] - layout->least[d]);
        else
            put(bits, atom[d] - layout->least[d], layout->own_bits[d]);
    put_joined(bits, joined, layout->joined_bits);
}

static void put_run(Bits *bits, int run, bool stated)
{
    put(bits, stated ? 1 << 5 | (3 * run + 1) : 0, stated ? 6 : 1); // the 1 keeps the range of the steps
}

// The three digits of a step, or -1 if it is not small.
static int64_t step_between(const Layout *layout, const int from[3], const int to[3])
{
    int64_t joined = 0;
    for (int d = 0; d < 3; d++) {
        const uint32_t digit = to[d] - from[d] + (1 << (layout->step_bits - 1));
        if (digit >> layout->step_bits)
            return -1;
        joined = joined << layout->step_bits | digit;
    }
    return joined;
}

// Stores one group of at most `count` atoms, and returns how many it has besides the first.
static int put_group(Bits *bits, const Layout *layout, int (*atom)[3], int count, int earlier_run)
{
    int64_t steps[LONGEST_RUN];
    int run = 0;
    for (; run < int_min(count - 1, LONGEST_RUN); run++) {
        const int from = run < 2 ? 1 - run : run, to = run == 0 ? 0 : run + 1;
        if ((steps[run] = step_between(layout, atom[from], atom[to])) < 0)
            break;
    }
    put_atom(bits, layout, atom[run > 0]);
    put_run(bits, run, run != earlier_run);
    for (int n = 0; n < run; n++)
        put_joined(bits, steps[n], 3 * layout->step_bits);
    return run;
}

// A block must end with a byte, so that the next can follow it. Its last eight atoms are stored singly, and some of
// them state their run needlessly. Each that does takes five bits more, and so up to seven reach any boundary.
static void put_ending(Bits *bits, const Layout *layout, int (*atom)[3])
{
    int stated = 1;
    while ((bits->count + 5 * stated) % 8 != 0) // all else comes eight times
        stated++;
    for (int n = 0; n < 8; n++) {
        put_atom(bits, layout, atom[n]);
        put_run(bits, 0, n < stated);
    }
}

static void encode(const FrameBlock *block, FrameParts *parts)
{
    Bytes *bytes = parts->section;
    float(*x)[3] = block->vector[FRAME_X];
    if (block->atoms <= MOST_PLAIN) {
        for (int n = 0; n < 3 * block->count; n++)
            xdr_float(bytes, x[n / 3][n % 3]);
        return;
    }
    const Layout layout = layout_of(block);
    int(*atom)[3] = memory_allocate(block->count, sizeof *atom);
    for (int i = 0; i < block->count; i++)
        for (int d = 0; d < 3; d++)
            atom[i][d] = rounded(block, x[i][d]);
    Bits bits = {.next = bytes_extend(bytes, (size_t)block->count * XTC_MOST_BYTES)};
    const int grouped = block->count - 8;
    for (int i = 0, run = -1; i < grouped; i += 1 + run)
        run = put_group(&bits, &layout, atom + i, grouped - i, run);
    put_ending(&bits, &layout, atom + grouped);
    bytes->size = bits.next - bytes->data;
    RESIZE(bytes->data, bytes->room = bytes->size); // it may wait for the disk
    free(atom);
}

static void enclose(const FrameBlock *block, int64_t size, Bytes *head, Bytes *tail)
{
    const uint32_t magic = 1995;
    xdr_int(head, magic);
    xdr_int(head, block->atoms);
    xdr_int(head, (uint32_t)block->step);
    xdr_float(head, settings_time(&block->system->settings, block->step));
    frame_add_box(head, &block->box);
    xdr_int(head, block->atoms);
    if (block->atoms <= MOST_PLAIN)
        return;
    const Layout layout = layout_of(block);
    xdr_float(head, block->system->settings.output.precision);
    for (int n = 0; n < 6; n++)
        xdr_int(head, n < 3 ? layout.least[n] : layout.most[n - 3]);
    xdr_int(head, 3 * layout.step_bits);
    xdr_int(head, (uint32_t)size);
    bytes_add(tail, "\0\0\0", -size & 3);
}

const FrameFormat xtc_format = {.compressed_group = true, .fits = fits, .encode = encode, .enclose = enclose};
