/* Makes nodes as libxml2 would, but from the slab and without its lookups. Each gives NULL when memory runs out. */

#include <limits.h>
#include <string.h>

#include <libxml/parserInternals.h>

#include "../libxml/memory.h"

typedef struct {
    const xmlChar *start;
    size_t length;
} span;

static inline xmlNodePtr link_last(xmlNodePtr parent, xmlNodePtr node) {
    node->parent = parent;
    node->prev = parent->last;
    *(parent->last ? &parent->last->next : &parent->children) = node;
    return parent->last = node;
}

/* The name is a constant, or in the dictionary of the parent's document, or else becomes the node's own. */
static inline xmlNodePtr append(xmlNodePtr parent, xmlElementType type, const xmlChar *name) {
    static const xmlNode BLANK;
    xmlNodePtr node = name ? wsmb_piece(sizeof *node) : NULL;
    if (!node)
        return NULL;
    *node = BLANK;
    node->type = type;
    node->name = name;
    node->doc = parent->doc;
    return link_last(parent, node);
}

static inline xmlChar *write_at(xmlChar *place, span text) {
    if (place) {
        memcpy(place, text.start, text.length);
        place[text.length] = 0;
    }
    return place;
}

static inline xmlNodePtr fill(xmlNodePtr node, span text) {
    if (!node || text.length >= INT_MAX)
        return NULL;
    /* As with XML_PARSE_COMPACT, a short text takes the place of the two pointers that only elements use. */
    xmlChar *place = text.length < 2 * sizeof(void *) ? (xmlChar *)&node->properties : wsmb_piece(text.length + 1);
    node->content = write_at(place, text);
    return node->content ? node : NULL;
}

static inline xmlNodePtr append_text(xmlNodePtr parent, span text) {
    return fill(append(parent, XML_TEXT_NODE, xmlStringText), text);
}
