#include "support/nodes.h"

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    FILE *file;
    int cores;
    unsigned numas; // a bit for each that the objects now being written belong to
} Writer;

// The object has `count` cores from `first`, and of each the hardware threads whose bits are set in `threads`.
static void open_object(const Writer *writer, const char *type, int index, int first, int count, unsigned threads)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    for (int t = 0; t < 2; t++)
        if (threads >> t & 1)
            hwloc_bitmap_set_range(cpus, first + t * writer->cores, first + t * writer->cores + count - 1);
    char text[512];
    hwloc_bitmap_snprintf(text, sizeof text, cpus);
    hwloc_bitmap_free(cpus);
    fprintf(writer->file,
            "<object type=\"%s\" os_index=\"%d\" cpuset=\"%s\" complete_cpuset=\"%s\" nodeset=\"%#x\" "
            "complete_nodeset=\"%#x\">\n",
            type, index, text, text, writer->numas, writer->numas);
}

static void write_gpus(FILE *file, const PretendedGpu *gpus, int count, int numa)
{
    for (int g = 0; g < count; g++)
        if (gpus[g].numa == numa)
            fprintf(file,
                    "<object type=\"PCIDev\" pci_busid=\"0000:%02x:00.0\" "
                    "pci_type=\"0302 [10de:2330] [10de:16c1] a1\"/>\n",
                    gpus[g].bus);
}

void pretend_node(int numas, int cores, const PretendedGpu *gpus, int gpu_count)
{
    char path[] = "/tmp/halyard-node-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    Writer writer = {file, cores, (1U << numas) - 1};
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n"
          "<topology version=\"2.0\">\n",
          file);
    open_object(&writer, "Machine", 0, 0, cores, 3);
    for (int numa = 0, share = cores / numas; numa < numas; numa++) {
        writer.numas = 1U << numa;
        open_object(&writer, "Package", numa, numa * share, share, 3);
        open_object(&writer, "NUMANode", numa, numa * share, share, 3);
        fputs("</object>\n", file);
        for (int core = numa * share; core < (numa + 1) * share; core++) {
            open_object(&writer, "Core", core, core, 1, 3);
            for (int t = 0; t < 2; t++) {
                open_object(&writer, "PU", core + t * cores, core, 1, 1U << t);
                fputs("</object>\n", file);
            }
            fputs("</object>\n", file);
        }
        write_gpus(file, gpus, gpu_count, numa);
        fputs("</object>\n", file);
    }
    write_gpus(file, gpus, gpu_count, -1);
    fputs("</object>\n</topology>\n", file);
    fclose(file);
    setenv("HWLOC_XMLFILE", path, 1);
}

void pretend_no_node(void)
{
    const char *path = getenv("HWLOC_XMLFILE");
    if (path)
        unlink(path);
    unsetenv("HWLOC_XMLFILE");
}
