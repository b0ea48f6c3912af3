#include "backends/opencl/source.h"

#include <stdio.h>
#include <string.h>

#include "backends/sources.h"
#include "core/memory.h"

// ---- Includes, which a compiler would look for on disk ----

static const EmbeddedFile *find_file(const char *name)
{
    const EmbeddedFile *file = kernel_sources;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->name ? file : NULL;
}

// Writes a file without its comments, unless it has been written before. Other includes are left to the compiler.
static void write_file(FILE *out, const EmbeddedFile *file, bool *written)
{
    if (written[file - kernel_sources])
        return;
    written[file - kernel_sources] = true;
    fprintf(out, "#line 1 \"%s\"\n", file->name);
    int number = 1;
    bool skipping = false; // a TUNED_KERNEL, up to the line that ends with its parenthesis
    for (const char *line = file->bytes; *line; number++) {
        const size_t length = strcspn(line, "\n");
        const char *comment = memmem(line, length, "//", 2);
        char name[128];
        const EmbeddedFile *included = sscanf(line, "#include %*[\"<]%127[^\">]", name) == 1 ? find_file(name) : NULL;
        if (skipping || strncmp(line, "TUNED_KERNEL(", strlen("TUNED_KERNEL(")) == 0) {
            skipping = line[length - 1] != ')';
        } else if (included) {
            write_file(out, included, written);
            fprintf(out, "#line %d \"%s\"", number + 1, file->name);
        } else if (strncmp(line, "#pragma once", length) != 0) {
            fwrite(line, 1, comment ? (size_t)(comment - line) : length, out);
        }
        fputc('\n', out);
        line += length + (line[length] == '\n');
    }
}

// ---- The buffers of a struct ----

typedef struct {
    int buffers;
    bool has_values;
    bool misplaced; // a buffer follows a value, or is in an array
} Members;

// Returns what follows the opening brace of `typedef struct {...} type;`, or NULL.
static const char *struct_body(const char *text, const char *type)
{
    char ending[80];
    snprintf(ending, sizeof ending, "} %s;", type);
    const char *body = strstr(text, ending);
    while (body && body > text && body[-1] != '{')
        body--;
    return body && body[strcspn(body, ";}")] == ';' ? body : NULL; // an enumeration has no semicolon
}

static void count_members(const char *text, const char *type, Members *members)
{
    const char *declaration = struct_body(text, type);
    members->has_values |= !declaration;
    while (declaration && declaration[strcspn(declaration, ";}")] == ';') {
        const size_t length = strcspn(declaration, ";");
        const int before = members->buffers;
        char member_type[64] = "";
        sscanf(declaration, "%63s", member_type);
        for (const char *name = declaration; name < declaration + length; name += strcspn(name, ",;") + 1)
            if (memmem(declaration, length, "GLOBAL ", strlen("GLOBAL "))) {
                members->misplaced |= members->has_values;
                members->buffers++;
            } else {
                count_members(text, member_type, members);
            }
        members->misplaced |= members->buffers > before && memchr(declaration, '[', length);
        declaration += length + 1;
    }
}

// ---- The entry points ----

static void write_sizes(FILE *out, const KernelCode *code)
{
    static const char same_size[] = "typedef char %s_has_the_size_it_has_on_the_host[sizeof(%s) == %zu ? 1 : -1];\n";
    fprintf(out, "#line 1 \"entry\"\n");
    fprintf(out, same_size, code->args_type, code->args_type, code->args_bytes);
    if (code->scratch_type)
        fprintf(out, same_size, code->scratch_type, code->scratch_type, code->scratch_bytes);
    fprintf(out, "typedef struct { int words[%zu]; } ArgsBytes;\n", code->args_bytes / sizeof(int));
}

static void write_entry(FILE *out, const KernelCode *code, const int *flavour, const KernelSource *source,
                        EntryPoint entry)
{
    fprintf(out, "ENTRY void %s(const ArgsBytes bytes, const int teams, GLOBAL char *pool", source->entries[entry]);
    for (int i = 0; i < source->buffers && entry == ENTRY_GENERAL; i++)
        fprintf(out, ", GLOBAL char *buffer%d", i);
    fprintf(out, ")\n{\n    union { ArgsBytes bytes; ulong offsets[%d]; GLOBAL char *buffers[%d]; %s args; } own;\n",
            source->buffers, source->buffers, code->args_type);
    fprintf(out, "    own.bytes = bytes;\n");
    for (int i = 0; i < source->buffers; i++) {
        fprintf(out, "    own.buffers[%d] = own.offsets[%d] ? pool + own.offsets[%d] : ", i, i, i);
        if (entry == ENTRY_GENERAL)
            fprintf(out, "buffer%d;\n", i);
        else
            fprintf(out, "0;\n");
    }
    if (flavour) {
        fprintf(out, "    const %s flavour = {", code->flavour_type);
        for (size_t i = 0; i < code->flavour_bytes / sizeof *flavour; i++)
            fprintf(out, "%d, ", flavour[i]);
        fprintf(out, "};\n");
    }
    // Only here may local memory be declared. What is not used takes no room.
    const size_t scratch_length = code->scratch_bytes ? (code->scratch_bytes + 15) / 16 : 1;
    const int scratches = code->by_blocks ? 1 : source->block_teams;
    fprintf(out, "    LOCAL Float4 scratch[%d * %zu];\n    LOCAL int exchange[TEAM];\n", scratches, scratch_length);
    fprintf(out, "    const Lane lane = this_lane(scratch, %zu, exchange);\n", scratches > 1 ? scratch_length : 0);
    fprintf(out, "    if (%d || lane.team < teams)\n        %s(lane, &own.args%s);\n}\n", scratches == 1, code->name,
            flavour ? ", flavour" : "");
}

static void choose_options(const KernelCode *code, Dialect dialect, KernelSource *source)
{
    // Not -cl-fast-relaxed-math, which would also cost sin, cos and their kin their accuracy.
    const int length =
        snprintf(source->options, sizeof source->options, "-cl-std=CL%s -w -cl-denorms-are-zero -cl-mad-enable",
                 dialect.float_atomics ? "3.0" : "1.2");
    if (dialect.nvidia_architecture == 0 || code->resident_teams == 0)
        return;
    // Each of a multiprocessor's four schedulers has 512 registers per lane, and hands them out in eights.
    const int registers = 512 / ((code->resident_teams + 3) / 4) / 8 * 8;
    if (registers < 256)
        snprintf(source->options + length, sizeof source->options - (size_t)length, " -cl-nv-maxrregcount=%d",
                 registers);
}

bool opencl_source(const KernelCode *code, const void *flavour, Dialect dialect, KernelSource *source, Error *error)
{
    static const char *const forms[] = {"OF_ONE", "BY_BARRIERS", "BY_SUB_GROUPS", "BY_WAVEFRONTS", "BY_PTX"};
    const EmbeddedFile *file = find_file(code->file);
    if (!file)
        return error_set(error, STATUS_FAILED, "the source of kernel %s, %s, is not built in", code->name, code->file);
    const int block_teams = kernel_block_teams_within(code, dialect.team, dialect.most_lanes, dialect.most_local_bytes);
    *source = (KernelSource){.block_teams = dialect.teams <= TEAMS_BY_BARRIERS ? 1 : block_teams};
    snprintf(source->entries[ENTRY_GENERAL], sizeof *source->entries, "%s_entry", code->name);
    snprintf(source->entries[ENTRY_POOLED], sizeof *source->entries, "%s_pooled", code->name);
    choose_options(code, dialect, source);

    size_t length = 0;
    FILE *out = open_memstream(&source->text, &length);
    if (!out)
        error_abort("out of host memory");
    fprintf(out, "#define TEAMS_%s\n#define TEAM %d\n", forms[dialect.teams], dialect.team);
    fprintf(out, "#define BLOCK_TEAMS %d\n#define NVIDIA_ARCHITECTURE %d\n", source->block_teams,
            dialect.nvidia_architecture);
    fprintf(out, "#define SUM_BITS(lane) %d\n", code->sum_bits);
    bool *written = NEW(bool, kernel_source_count());
    write_file(out, find_file("backends/opencl/dialect.h"), written);
    write_file(out, file, written);
    free(written);
    fflush(out);

    Members members = {0};
    count_members(source->text, code->args_type, &members);
    source->buffers = members.buffers;
    write_sizes(out, code);
    for (EntryPoint entry = ENTRY_GENERAL; entry < ENTRIES; entry++)
        write_entry(out, code, flavour, source, entry);
    if (fclose(out) != 0)
        error_abort("out of host memory");
    if (members.buffers > 0 && !members.misplaced)
        return true;
    free(source->text);
    return error_set(error, STATUS_FAILED, "%s must begin with all its buffers, and none may be in an array",
                     code->args_type);
}
