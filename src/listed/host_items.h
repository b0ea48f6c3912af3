// A GPU's list of items, made on its host's threads and uploaded. It has no place for CMAP's fifth atom.
#pragma once

#include "comm/mirror.h"
#include "core/system.h"
#include "listed/kernels/items.h"

typedef struct HostItems HostItems; // the caller frees it

HostItems *host_items_create(const Mirror *mirror, const System *system);

// As ListedForm.list_items, for the host's atoms of the mirror. It only queues the upload.
int host_items_list(HostItems *items, Stream *stream, ListedArgs *args);
