/* libxml2's allocator, which can watch how much one piece of work holds. */

#include <stddef.h>
#include <string.h>

#include <libxml/xmlmemory.h>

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

static void *on_realloc(void *block, size_t size) {
    return taken(reallocate(returned(block), size));
}

static void on_free(void *block) {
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
    xmlMemSetup(on_free, on_malloc, on_realloc, on_strdup);
}

/* Calls the alarm once, if this thread comes to hold that many bytes more than now. NULL ends the watch. */
void wsmb_watch_memory(ptrdiff_t bytes, void (*alarm)(void *data), void *data) {
    watch.alarm = alarm;
    watch.data = data;
    watch.left = bytes;
}
