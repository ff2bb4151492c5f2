/* Builds a libxml2 tree node by node, as its parser would. Each function gives NULL when memory runs out. */

#include <stdint.h>

#include <libxml/parser.h>

#include "nodes.h"

/* The other functions take names from this one. It gives NULL for an empty one. */
const xmlChar *wsmb_intern(xmlNodePtr node, span name) {
    return name.length == 0 || name.length > INT_MAX ? NULL : xmlDictLookup(node->doc->dict, name.start, name.length);
}

/* `position` counts the document's elements from 1, which spares libxslt a walk to number them. */
xmlNodePtr wsmb_add_element(xmlNodePtr parent, const xmlChar *local, size_t position, size_t line) {
    xmlNodePtr element = append(parent, XML_ELEMENT_NODE, local);
    if (element) {
        element->content = (xmlChar *)-(intptr_t)position;
        element->line = line < USHRT_MAX ? line : USHRT_MAX;
    }
    return element;
}

static xmlChar *copy(span text) {
    return write_at(wsmb_piece(text.length + 1), text);
}

/* `last` is the element's declaration before this one, if it has any. */
xmlNsPtr wsmb_add_declaration(xmlNodePtr element, xmlNsPtr last, span prefix, span uri) {
    xmlNsPtr ns = wsmb_piece(sizeof *ns);
    if (!ns)
        return NULL;
    *ns = (xmlNs){.type = XML_NAMESPACE_DECL, .href = copy(uri), .prefix = prefix.length ? copy(prefix) : NULL};
    *(last ? &last->next : &element->nsDef) = ns;
    return ns->href && (ns->prefix || !prefix.length) ? ns : NULL;
}

static xmlNsPtr find_declaration(xmlNodePtr element, const xmlChar *prefix) {
    xmlNsPtr outer = element->parent->type == XML_ELEMENT_NODE ? element->parent->ns : NULL;
    int is_inherited = outer && !element->nsDef && xmlStrEqual(outer->prefix, prefix);
    return is_inherited ? outer : xmlSearchNs(element->doc, element, prefix);
}

void *wsmb_set_prefix(xmlNodePtr element, const xmlChar *prefix) {
    return element->ns = find_declaration(element, prefix);
}

/* `last` is the element's attribute before this one, if it has any. */
xmlAttrPtr wsmb_add_attribute(xmlNodePtr element, xmlAttrPtr last, const xmlChar *prefix, const xmlChar *local,
                              span value) {
    xmlAttrPtr attribute = local ? wsmb_piece(sizeof *attribute) : NULL;
    if (!attribute)
        return NULL;
    *attribute = (xmlAttr){.type = XML_ATTRIBUTE_NODE, .name = local, .parent = element, .prev = last};
    attribute->doc = element->doc;
    attribute->ns = prefix ? find_declaration(element, prefix) : NULL;
    *(last ? &last->next : &element->properties) = attribute;
    xmlNodePtr text = append_text((xmlNodePtr)attribute, value);
    if (text && attribute->ns && xmlIsID(element->doc, element, attribute) == 1)
        xmlAddID(NULL, element->doc, text->content, attribute);
    return text ? attribute : NULL;
}

void *wsmb_add_text(xmlNodePtr parent, span text) {
    return append_text(parent, text);
}

void *wsmb_add_comment(xmlNodePtr parent, span text) {
    return fill(append(parent, XML_COMMENT_NODE, xmlStringComment), text);
}

void *wsmb_add_instruction(xmlNodePtr parent, const xmlChar *target, span text) {
    return fill(append(parent, XML_PI_NODE, target), text);
}

xmlNodePtr wsmb_parent(xmlNodePtr node) {
    return node->parent;
}
