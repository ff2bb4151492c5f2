/*
 * Short ways for the commonest instructions of a mapping. They take the place of libxslt's as extension elements do.
 *
 * <xsl:value-of select="a/p:b/@c"/> finds the first node and copies its text, where libxslt would build a node set for
 * each step and two strings. A field, <name><xsl:value-of select="..."/></name>, makes its element without lookups.
 */

#include <libxslt/extensions.h>
#include <libxslt/imports.h>
#include <libxslt/namespaces.h>
#include <libxslt/transform.h>
#include <libxslt/xsltutils.h>

#include "nodes.h"
#include "shim.h"

#define MOST_STEPS 32

/* One name test. Without a prefix, it has no URI. */
typedef struct {
    const xmlChar *local, *uri;
    int is_attribute;
} step;

typedef struct {
    xsltElemPreComp base;
    xsltStylePreCompPtr value_of;
    /* A field's element. Its name is in the stylesheet's dictionary. */
    const xmlChar *name;
    xmlNsPtr ns;
    int may_be_aliased;
    /* 0 unless `select` is a plain path. */
    int count;
    step steps[];
} shortcut;

static int same(const xmlChar *one, const xmlChar *other) {
    return one == other || (one && other && *one == *other && strcmp((const char *)one, (const char *)other) == 0);
}

static const xmlChar *name_end(const xmlChar *name) {
    const xmlChar *at = name;
    while (((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') || *at == '_' ||
           (at > name && ((*at >= '0' && *at <= '9') || *at == '-' || *at == '.')))
        at++;
    return at;
}

/* Gives the number of steps, or 0 unless the path is only ASCII names, with an attribute at most at its end. */
static int read_path(xsltStylePreCompPtr instruction, xmlDictPtr names, step *steps) {
    const xmlChar *at = instruction->select;
    for (int count = 0; at && count < MOST_STEPS; at++) {
        step *next = &steps[count++];
        *next = (step){.is_attribute = *at == '@'};
        const xmlChar *name = at + next->is_attribute;
        at = name_end(name);
        if (*at == ':' && at > name) {
            const xmlChar *prefix = xmlDictLookup(names, name, at - name);
            for (int i = 0; prefix && i < instruction->nsNr && !next->uri; i++)
                if (same(instruction->nsList[i]->prefix, prefix))
                    next->uri = instruction->nsList[i]->href;
            if (!next->uri)
                return 0;
            at = name_end(name = at + 1);
        }
        next->local = at > name ? xmlDictLookup(names, name, at - name) : NULL;
        if (!next->local || *at != '/' || next->is_attribute)
            return next->local && !*at ? count : 0;
    }
    return 0;
}

static int passes(const step *test, const xmlChar *name, const xmlNs *ns) {
    return same(name, test->local) && (test->uri ? ns && same(ns->href, test->uri) : !ns);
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

/* The value of `select`, or NULL if it takes the long way. That is also the one to report a run that is out of steps. */
static const xmlChar *plain_value(xsltTransformContextPtr run, xmlNodePtr node, const shortcut *own) {
    if (!own->count || !node || node->type != XML_ELEMENT_NODE || run->xpathCtxt->opCount >= run->xpathCtxt->opLimit)
        return NULL;
    xmlNodePtr found = follow(node, own->steps, own->count, &run->xpathCtxt->opCount);
    xmlNodePtr first = found ? found->children : NULL;
    if (!first)
        return BAD_CAST "";
    return first->type == XML_TEXT_NODE && !first->next ? first->content : NULL;
}

static void write_value(xsltTransformContextPtr run, xmlNodePtr node, const shortcut *own, const xmlChar *value) {
    if (!value)
        xsltValueOf(run, node, run->inst = own->value_of->inst, (xsltElemPreCompPtr)own->value_of);
    else if (*value)
        xsltCopyTextString(run, run->insert, value, own->value_of->noescape);
}

static void run_value_of(xsltTransformContextPtr run, xmlNodePtr node, xmlNodePtr source, xsltElemPreCompPtr own) {
    (void)source;
    write_value(run, node, (shortcut *)own, plain_value(run, node, (shortcut *)own));
}

static void set_namespace(xsltTransformContextPtr run, xmlNodePtr field, const shortcut *own) {
    xmlNsPtr outer = field->parent->type == XML_ELEMENT_NODE ? field->parent->ns : NULL;
    if (!own->ns) {
        /* This undeclares any default namespace. */
        if (outer)
            xsltGetSpecialNamespace(run, own->base.inst, NULL, NULL, field);
    } else if (outer && !own->may_be_aliased && same(outer->prefix, own->ns->prefix) && same(outer->href, own->ns->href))
        field->ns = outer;
    else
        field->ns = xsltGetNamespace(run, own->base.inst, own->ns, field);
}

static void run_field(xsltTransformContextPtr run, xmlNodePtr node, xmlNodePtr source, xsltElemPreCompPtr compiled) {
    const shortcut *own = (shortcut *)compiled;
    xmlNodePtr parent = run->insert;
    xmlNodePtr field = append(parent, XML_ELEMENT_NODE, parent->doc->dict == run->dict ? own->name : xmlStrdup(own->name));
    if (field) {
        set_namespace(run, field, own);
        const xmlChar *value = plain_value(run, node, own);
        if (!value || !*value || own->value_of->noescape) {
            run->insert = field;
            write_value(run, node, own, value);
            run->insert = parent;
        } else
            field = append_text(field, (span){value, strlen((const char *)value)});
    }
    if (!field)
        xsltTransformError(run, NULL, source, "out of memory");
}

/* The children of a template also get its namespaces, which is left to libxslt. */
static int is_field(xmlNodePtr element) {
    return element->type == XML_ELEMENT_NODE && !IS_XSLT_ELEM(element) && !element->psvi && !element->properties &&
           !element->nsDef && element->children == element->last &&
           !(IS_XSLT_ELEM(element->parent) && IS_XSLT_NAME(element->parent, "template"));
}

static void free_shortcut(xsltElemPreCompPtr own) {
    xmlFree(own);
}

static void add_shortcut(xsltStylesheetPtr top, xsltStylePreCompPtr value_of, int may_be_aliased) {
    /* An element in any namespace but XSLT's is run by the function that its `psvi` names. */
    static xmlNs EXTENSION = {.type = XML_NAMESPACE_DECL};
    step steps[MOST_STEPS];
    int count = read_path(value_of, top->dict, steps), has_field = is_field(value_of->inst->parent);
    xmlNodePtr element = has_field ? value_of->inst->parent : value_of->inst;
    const xmlChar *name = xmlDictLookup(top->dict, element->name, -1);
    shortcut *own = name && (count || has_field) ? xmlMalloc(sizeof *own + count * sizeof *steps) : NULL;
    if (!own)
        return;
    *own = (shortcut){.value_of = value_of, .name = name, .ns = element->ns, .may_be_aliased = may_be_aliased};
    memcpy(own->steps, steps, (own->count = count) * sizeof *steps);
    xsltInitElemPreComp(&own->base, top, element, has_field ? run_field : run_value_of, free_shortcut);
    element->ns = &EXTENSION;
    element->psvi = own;
}

void wsmb_add_shortcuts(xsltStylesheetPtr top) {
    int has_aliases = 0;
    for (xsltStylesheetPtr style = top; style; style = xsltNextImport(style))
        has_aliases |= style->nsAliases != NULL;
    for (xsltStylesheetPtr style = top; style; style = xsltNextImport(style))
        for (xsltElemPreCompPtr each = style->preComps; each; each = each->next)
            if (each->type == XSLT_FUNC_VALUEOF && each->inst->psvi == each)
                add_shortcut(top, (xsltStylePreCompPtr)each, has_aliases);
}
