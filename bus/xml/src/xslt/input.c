/* Builds a libxml2 tree node by node, as its parser would. Each function gives NULL when memory runs out. */

#include <limits.h>
#include <string.h>

#include <libxml/parser.h>
#include <libxml/parserInternals.h>

typedef struct {
    const xmlChar *start;
    size_t length;
} span;

static const xmlChar *intern(xmlNodePtr node, span text) {
    return text.length == 0 || text.length > INT_MAX ? NULL : xmlDictLookup(node->doc->dict, text.start, text.length);
}

static xmlNodePtr link_last(xmlNodePtr parent, xmlNodePtr node) {
    if (!node)
        return NULL;
    node->parent = parent;
    node->prev = parent->last;
    *(parent->last ? &parent->last->next : &parent->children) = node;
    return parent->last = node;
}

static xmlNodePtr append(xmlNodePtr parent, xmlElementType type, const xmlChar *name) {
    xmlNodePtr node = name ? xmlMalloc(sizeof *node) : NULL;
    if (node)
        *node = (xmlNode){.type = type, .name = name, .doc = parent->doc};
    return link_last(parent, node);
}

static xmlNodePtr fill(xmlNodePtr node, span text) {
    if (!node || text.length >= INT_MAX)
        return NULL;
    /* As with XML_PARSE_COMPACT, a short text takes the place of the two pointers that only elements use. */
    xmlChar *content = text.length < 2 * sizeof(void *) ? (xmlChar *)&node->properties : xmlMalloc(text.length + 1);
    if (!content)
        return NULL;
    memcpy(content, text.start, text.length);
    content[text.length] = 0;
    node->content = content;
    return node;
}

xmlNodePtr wsmb_add_element(xmlNodePtr parent, span local, size_t line) {
    xmlNodePtr element = append(parent, XML_ELEMENT_NODE, intern(parent, local));
    if (element)
        element->line = line < USHRT_MAX ? line : USHRT_MAX;
    return element;
}

void *wsmb_add_declaration(xmlNodePtr element, span prefix, span uri) {
    return xmlNewNs(element, uri.length ? intern(element, uri) : BAD_CAST "", intern(element, prefix));
}

void *wsmb_set_prefix(xmlNodePtr element, span prefix) {
    return element->ns = xmlSearchNs(element->doc, element, intern(element, prefix));
}

void *wsmb_add_attribute(xmlNodePtr element, span prefix, span local, span value) {
    xmlNsPtr ns = prefix.length ? xmlSearchNs(element->doc, element, intern(element, prefix)) : NULL;
    xmlAttrPtr attribute = xmlNewNsPropEatName(element, ns, (xmlChar *)intern(element, local), NULL);
    xmlNodePtr text = attribute ? fill(append((xmlNodePtr)attribute, XML_TEXT_NODE, xmlStringText), value) : NULL;
    if (text && ns && xmlIsID(element->doc, element, attribute) == 1)
        xmlAddID(NULL, element->doc, text->content, attribute);
    return text;
}

void *wsmb_add_text(xmlNodePtr parent, span text) {
    return fill(append(parent, XML_TEXT_NODE, xmlStringText), text);
}

void *wsmb_add_comment(xmlNodePtr parent, span text) {
    return fill(link_last(parent, xmlNewDocComment(parent->doc, NULL)), text);
}

void *wsmb_add_instruction(xmlNodePtr parent, span target, span text) {
    return fill(append(parent, XML_PI_NODE, intern(parent, target)), text);
}

xmlNodePtr wsmb_parent(xmlNodePtr node) {
    return node->parent;
}
