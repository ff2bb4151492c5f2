/* What memory.c offers the other C files. */

#include <stddef.h>

#include <libxml/xmlmemory.h>

/* Calls the alarm once, if this thread comes to hold that many bytes more than now. NULL ends the watch. */
void wsmb_watch_memory(ptrdiff_t bytes, void (*alarm)(void *data), void *data);

/*
 * A slab is one block for the many small pieces of a piece of work on this thread. The libraries may free or resize a
 * piece like any other block, but all go only when the slab is closed, so none must be kept beyond that.
 */
typedef struct {
    char *start;
    size_t size, used;
    /* A piece did not fit, and has to be freed. */
    int has_spilled;
} slab;

extern _Thread_local slab wsmb_slab;

void wsmb_open_slab(size_t size);
void wsmb_close_slab(void);

static inline void *wsmb_piece(size_t size) {
    slab *own = &wsmb_slab;
    size = (size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    if (size > own->size - own->used) {
        own->has_spilled = 1;
        return xmlMalloc(size);
    }
    own->used += size;
    return own->start + own->used - size;
}
