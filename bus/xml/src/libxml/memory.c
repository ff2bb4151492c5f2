/* libxml2's allocator, which can watch how much one piece of work holds, and lend it a slab. */

#include <stdint.h>
#include <string.h>

#include "memory.h"

#ifdef WSMB_SYSTEM_MALLOC
#include <malloc.h>
#endif

_Thread_local slab wsmb_slab;

static xmlFreeFunc release;
static xmlMallocFunc allocate;
static xmlReallocFunc reallocate;
static size_t (*size_of)(const void *block);

static _Thread_local struct {
    void (*alarm)(void *data);
    void *data;
    ptrdiff_t left;
} watch;

/* The libraries are not safe when an allocation fails, so it succeeds, and the alarm stops the work soon after. */
static void *taken(void *block) {
    if (watch.alarm && (watch.left -= size_of(block)) < 0) {
        void (*alarm)(void *) = watch.alarm;
        watch.alarm = NULL;
        alarm(watch.data);
    }
    return block;
}

static void *returned(void *block) {
    if (watch.alarm)
        watch.left += size_of(block);
    return block;
}

static void *on_malloc(size_t size) {
    return taken(allocate(size));
}

/* The bytes from a piece to the end of all pieces, or 0 for any other block. */
static size_t left_in_slab(const void *block) {
    size_t offset = (uintptr_t)block - (uintptr_t)wsmb_slab.start;
    return offset < wsmb_slab.used ? wsmb_slab.used - offset : 0;
}

static void *on_realloc(void *block, size_t size) {
    size_t left = left_in_slab(block);
    if (!left)
        return taken(reallocate(returned(block), size));
    void *moved = on_malloc(size);
    return moved ? memcpy(moved, block, size < left ? size : left) : NULL;
}

static void on_free(void *block) {
    if (!left_in_slab(block))
        release(returned(block));
}

static char *on_strdup(const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = on_malloc(size);
    return copy ? memcpy(copy, text, size) : NULL;
}

void wsmb_use_allocator(xmlFreeFunc free_with, xmlMallocFunc malloc_with, xmlReallocFunc realloc_with,
                        size_t (*size_with)(const void *)) {
    release = free_with;
    allocate = malloc_with;
    reallocate = realloc_with;
    size_of = size_with;
#ifdef WSMB_SYSTEM_MALLOC
    release = free, allocate = malloc, reallocate = realloc, size_of = (size_t(*)(const void *))malloc_usable_size;
#endif
    xmlMemSetup(on_free, on_malloc, on_realloc, on_strdup);
}

void wsmb_watch_memory(ptrdiff_t bytes, void (*alarm)(void *data), void *data) {
    watch.alarm = alarm;
    watch.data = data;
    watch.left = bytes;
}

void wsmb_open_slab(size_t size) {
    char *start = allocate(size);
    wsmb_slab = (slab){.start = start, .size = start ? size : 0};
}

void wsmb_close_slab(void) {
    release(wsmb_slab.start);
    wsmb_slab = (slab){0};
}
