/*
 * A short way for <xsl:value-of select="a/p:b/@c"/>, the commonest instruction in a mapping: it finds the first node
 * and copies its text, where libxslt would build a node set for each step and two strings.
 */

#include <string.h>

#include <libxslt/imports.h>
#include <libxslt/transform.h>

#include "shim.h"

#define MOST_STEPS 32

/* One name test. Without a prefix, it has no URI. */
typedef struct {
    const char *local;
    size_t length;
    const xmlChar *uri;
    int is_attribute;
} step;

static const char *name_end(const char *name) {
    const char *at = name;
    while (((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') || *at == '_' ||
           (at > name && ((*at >= '0' && *at <= '9') || *at == '-' || *at == '.')))
        at++;
    return at;
}

static int spells(const xmlChar *name, const char *text, size_t length) {
    return name && name[0] == (xmlChar)text[0] && strncmp((const char *)name, text, length) == 0 && !name[length];
}

/* Gives the number of steps, or 0 unless the path is only ASCII names, with an attribute at most at its end. */
static int read_path(xsltStylePreCompPtr instruction, step *steps) {
    const char *at = (const char *)instruction->select;
    for (int count = 0; at && count < MOST_STEPS; at++) {
        step *next = &steps[count++];
        *next = (step){.is_attribute = *at == '@', .local = at + (*at == '@')};
        at = name_end(next->local);
        if (*at == ':' && at > next->local) {
            for (int i = 0; i < instruction->nsNr && !next->uri; i++)
                if (spells(instruction->nsList[i]->prefix, next->local, at - next->local))
                    next->uri = instruction->nsList[i]->href;
            if (!next->uri)
                return 0;
            at = name_end(next->local = at + 1);
        }
        next->length = at - next->local;
        if (!next->length || *at != '/' || next->is_attribute)
            return next->length && !*at ? count : 0;
    }
    return 0;
}

static int passes(const step *test, const xmlChar *name, const xmlNs *ns) {
    return spells(name, test->local, test->length) && (test->uri ? ns && xmlStrEqual(ns->href, test->uri) : !ns);
}

/* The first node, in document order, that the steps reach from an element. */
static xmlNodePtr follow(xmlNodePtr element, const step *steps, int count, unsigned long *visits) {
    if (steps->is_attribute) {
        xmlAttrPtr attribute = element->properties;
        while (attribute && !passes(steps, attribute->name, attribute->ns))
            attribute = attribute->next;
        return (xmlNodePtr)attribute;
    }
    xmlNodePtr found = NULL;
    for (xmlNodePtr child = element->children; child && !found; child = child->next, ++*visits)
        if (child->type == XML_ELEMENT_NODE && passes(steps, child->name, child->ns))
            found = count == 1 ? child : follow(child, steps + 1, count - 1, visits);
    return found;
}

static void value_of_path(xsltTransformContextPtr run, xmlNodePtr node, xmlNodePtr source,
                          xsltElemPreCompPtr compiled) {
    xsltStylePreCompPtr instruction = (xsltStylePreCompPtr)compiled;
    step steps[MOST_STEPS];
    int count = read_path(instruction, steps);
    /* The long way is also the one that reports that the run is out of steps. */
    if (!count || !node || node->type != XML_ELEMENT_NODE || run->xpathCtxt->opCount >= run->xpathCtxt->opLimit) {
        xsltValueOf(run, node, source, compiled);
        return;
    }
    xmlNodePtr found = follow(node, steps, count, &run->xpathCtxt->opCount);
    xmlNodePtr first = found ? found->children : NULL;
    if (!first)
        return;
    if (first->type != XML_TEXT_NODE || first->next)
        xsltValueOf(run, node, source, compiled);
    else if (first->content && *first->content)
        xsltCopyTextString(run, run->insert, first->content, instruction->noescape);
}

void wsmb_add_shortcuts(xsltStylesheetPtr style) {
    step steps[MOST_STEPS];
    for (; style; style = xsltNextImport(style))
        for (xsltElemPreCompPtr each = style->preComps; each; each = each->next)
            if (each->type == XSLT_FUNC_VALUEOF && read_path((xsltStylePreCompPtr)each, steps))
                each->func = value_of_path;
}
