#include "pme/regrid.h"

#include <string.h>

#include "comm/shared_window.h"
#include "core/memory.h"
#include "pme/kernels/pieces.h"

enum { SOURCE, TARGET };

struct Regrid {
    Device *device;
    Stream *stream;
    const Comm *comm;
    Transport *link_routes; // those of the exchange
    Exchange *exchange;     // whose owners are the sources
    SharedWindow *window;
    int shared; // SOURCE or TARGET: the arrays that are the window
    bool y_first[2];
    Kernel *pack, *unpack[2];
    PieceArgs args[2]; // like `unpack`, for SOURCE and TARGET
};

// What one of a rank's regions has in common with all ranks' regions of the other kind.
typedef struct {
    int piece_count, link_count;
    Piece *pieces;
    ExchangeLink *links;
} RegridSide;

Regrid *regrid_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes, RegridKind kind)
{
    const bool sums = kind.sums;
    const char *label = sums ? "PME bricks" : "PME transposes";
    Regrid *regrid = NEW(Regrid, 1);
    *regrid = (Regrid){
        .device = device, .stream = stream, .comm = comm, .y_first = {kind.source_y_first, kind.target_y_first}};
    regrid->link_routes = NEW(Transport, comm_size(comm));
    regrid->exchange = exchange_create(device, stream, comm, regrid->link_routes);
    regrid->window = shared_window_create(device, comm, routes);
    regrid->shared = sums ? SOURCE : TARGET;
    regrid->pack = device_kernel(device, &move_pieces_code, &(PieceFlavour){PIECES_PACK}, label);
    regrid->unpack[SOURCE] = device_kernel(device, &move_pieces_code, &(PieceFlavour){PIECES_UNPACK}, label);
    regrid->unpack[TARGET] =
        sums ? device_kernel(device, &move_pieces_code, &(PieceFlavour){PIECES_SUM}, label) : regrid->unpack[SOURCE];
    return regrid;
}

void regrid_destroy(Regrid *regrid)
{
    exchange_destroy(regrid->exchange);
    shared_window_destroy(regrid->window);
    device_release(regrid->device, regrid->pack);
    device_release(regrid->device, regrid->unpack[SOURCE]);
    if (regrid->shared == SOURCE)
        device_release(regrid->device, regrid->unpack[TARGET]);
    for (int end = SOURCE; end <= TARGET; end++) {
        device_release(regrid->device, regrid->args[end].pieces);
        device_release(regrid->device, regrid->args[end].spans);
    }
    free(regrid->link_routes);
    free(regrid);
}

// What a source shares with the image of a target that lies one period further along the axes in the bits of `image`.
// parts[SOURCE] and parts[TARGET] get it as seen from the corner of each.
static bool intersect(const int size[3], MeshBox source, MeshBox target, int image, MeshBox parts[2])
{
    for (int d = 0; d < 3; d++) {
        const int corner = target.corner[d] + (image >> d & 1) * size[d], first = int_max(source.corner[d], corner);
        const int end = int_min(source.corner[d] + source.extent[d], corner + target.extent[d]);
        if (end <= first)
            return false;
        parts[SOURCE].corner[d] = first - source.corner[d];
        parts[TARGET].corner[d] = first - corner;
        parts[SOURCE].extent[d] = parts[TARGET].extent[d] = end - first;
    }
    return true;
}

// A piece whose other copy begins at `first` in a message.
static Piece sent_piece(MeshBox part, int first)
{
    return (Piece){part, first, {part.extent[1] * part.extent[2], part.extent[2]}, .direct = false};
}

// The steps along x and y in an array.
static void find_pitch(const int extent[3], bool y_first, int pitch[2])
{
    pitch[y_first] = extent[!y_first] * extent[2];
    pitch[!y_first] = extent[2];
}

// One whose other copy begins at `corner` in a window's array of that extent.
static Piece direct_piece(const Regrid *regrid, MeshBox part, const int corner[3], const int extent[3], int rank)
{
    Piece piece = {part, .direct = true, .detour = shared_window_detour(regrid->window, rank)};
    find_pitch(extent, regrid->y_first[regrid->shared], piece.pitch);
    piece.first = corner[0] * piece.pitch[0] + corner[1] * piece.pitch[1] + corner[2];
    return piece;
}

// Each rank begins with the one after it, so that they do not all send to the same one at once.
static RegridSide find_side(const Regrid *regrid, const int size[3], MeshBox (*regions)[2], int end)
{
    const int ranks = comm_size(regrid->comm), me = comm_rank(regrid->comm);
    RegridSide side = {.pieces = NEW(Piece, 8 * (size_t)ranks), .links = NEW(ExchangeLink, ranks)};
    for (int turn = 0, first = 0; turn < ranks; turn++) {
        const int r = (me + turn) % ranks;
        const MeshBox source = regions[end == SOURCE ? me : r][SOURCE],
                      target = regions[end == SOURCE ? r : me][TARGET];
        const bool direct = shared_window_reaches(regrid->window, r);
        int floats = 0;
        for (int image = 0; image < 8; image++) {
            MeshBox parts[2];
            if (!intersect(size, source, target, image, parts))
                continue;
            if (!direct)
                side.pieces[side.piece_count++] = sent_piece(parts[end], first + floats);
            else if (end != regrid->shared)
                side.pieces[side.piece_count++] =
                    direct_piece(regrid, parts[end], parts[!end].corner, regions[r][!end].extent, r);
            floats += mesh_box_points(parts[end]);
        }
        if (floats == 0 || r == me)
            continue;
        const int count = direct ? 1 : (floats + 3) / 4;
        side.links[side.link_count++] = (ExchangeLink){.rank = r, .count = count};
        first += 4 * count;
    }
    return side;
}

static void widen(PieceSpan *span, int piece)
{
    *span = (PieceSpan){span->end > 0 ? span->first : piece, piece + 1};
}

static void upload_pieces(const Regrid *regrid, const RegridSide *side, PieceArgs *args)
{
    const int planes = args->extent[0], count = planes + args->bands;
    PieceSpan *spans = NEW(PieceSpan, count);
    for (int n = 0; n < side->piece_count; n++) {
        const MeshBox part = side->pieces[n].part;
        for (int x = part.corner[0]; x < part.corner[0] + part.extent[0]; x++)
            widen(&spans[x], n);
        for (int y = part.corner[1]; y < part.corner[1] + part.extent[1]; y++)
            widen(&spans[planes + y / args->band_lines], n);
    }
    DEVICE_RESERVE(regrid->device, args->pieces, side->piece_count);
    DEVICE_RESERVE(regrid->device, args->spans, count);
    stream_write(regrid->stream, args->pieces, 0, side->pieces, side->piece_count * sizeof(Piece));
    stream_write(regrid->stream, args->spans, 0, spans, count * sizeof *spans);
    free(spans);
}

void *regrid_define(Regrid *regrid, const int size[3], MeshBox source, MeshBox target, void *array)
{
    const MeshBox own[2] = {source, target};
    float *window = shared_window_reserve(regrid->window, mesh_box_points(own[regrid->shared]));
    for (int r = 0; r < comm_size(regrid->comm); r++)
        regrid->link_routes[r] = shared_window_route(regrid->window, r);
    MeshBox(*regions)[2] = memory_allocate(comm_size(regrid->comm), sizeof own);
    comm_share(regrid->comm, own, regions, sizeof own);
    const RegridSide sides[2] = {find_side(regrid, size, regions, SOURCE), find_side(regrid, size, regions, TARGET)};
    exchange_define_blocks(regrid->exchange, (ExchangeSide){sides[SOURCE].link_count, sides[SOURCE].links, NULL},
                           (ExchangeSide){sides[TARGET].link_count, sides[TARGET].links, NULL});
    for (int end = SOURCE; end <= TARGET; end++) {
        const RegridSide *side = &sides[end];
        PieceArgs *args = &regrid->args[end];
        args->array = end == regrid->shared ? window : array;
        args->window = window;
        memcpy(args->extent, own[end].extent, sizeof args->extent);
        find_pitch(args->extent, regrid->y_first[end], args->pitch);
        // A GPU wants many teams, and a CPU few searches through the pieces.
        args->band_lines = device_info(regrid->device)->team > 1 ? 1 : 32;
        args->bands = (args->extent[1] + args->band_lines - 1) / args->band_lines;
        upload_pieces(regrid, side, args);
        free(side->pieces);
        free(side->links);
    }
    free(regions);
    return window;
}

static void launch(Regrid *regrid, Kernel *kernel, int end, Float4 *messages)
{
    PieceArgs *args = &regrid->args[end];
    args->messages = (float *)messages;
    stream_launch_teams(regrid->stream, kernel, args->extent[0] * args->bands, args);
}

Exchange *regrid_begin(Regrid *regrid, bool back)
{
    launch(regrid, regrid->pack, back ? TARGET : SOURCE, exchange_outbox(regrid->exchange, back));
    exchange_begin_blocks(regrid->exchange, back);
    return regrid->exchange;
}

void regrid_end(Regrid *regrid, bool back)
{
    const int end = back ? SOURCE : TARGET;
    launch(regrid, regrid->unpack[end], end, exchange_inbox(regrid->exchange, back));
}
