/*
 * When a func:function writes to the result, which is an error, libexslt dumps what it wrote to stderr, and that can
 * be a part of a message. So each body is wrapped in an element of our own, which catches such nodes first.
 */

#include <libexslt/exslt.h>
#include <libxslt/extensions.h>
#include <libxslt/transform.h>
#include <libxslt/xsltutils.h>

#include "shim.h"

#define BODY BAD_CAST "wsmb-body"

static int is_named(xmlNodePtr node, const xmlChar *uri, const char *local) {
    return node->type == XML_ELEMENT_NODE && node->ns && xmlStrEqual(node->name, BAD_CAST local) &&
           xmlStrEqual(node->ns->href, uri);
}

static void run_body(xsltTransformContextPtr run, xmlNodePtr node, xmlNodePtr body, xsltElemPreCompPtr unused) {
    (void)unused;
    xmlNodePtr outer = run->insert, catcher = xmlNewDocNode(run->output, NULL, BODY, NULL);
    if (catcher) {
        run->insert = catcher;
        xsltApplyOneTemplate(run, node, body->children, NULL, NULL);
        run->insert = outer;
    }
    if (!catcher || catcher->children) {
        run->lasttext = NULL;
        xsltTransformError(run, NULL, body, "a func:function cannot write to the result; use func:result");
    }
    xmlFreeNode(catcher);
}

static void wrap(xmlNodePtr function) {
    xmlNodePtr first = function->children;
    for (xmlNodePtr child = first; child; child = child->next)
        if (is_named(child, XSLT_NAMESPACE, "param"))
            first = child->next;
    xmlNodePtr body = xmlNewDocNode(function->doc, function->ns, BODY, NULL);
    if (!body)
        return;
    body->line = function->line;
    for (xmlNodePtr next; first; first = next) {
        next = first->next;
        xmlUnlinkNode(first);
        xmlAddChild(body, first);
    }
    xmlAddChild(function, body);
}

void wsmb_wrap_function_bodies(xmlDocPtr module) {
    for (xmlNodePtr top = xmlDocGetRootElement(module)->children; top; top = top->next)
        if (is_named(top, EXSLT_FUNCTIONS_NAMESPACE, "function"))
            wrap(top);
}

void wsmb_register_function_body(void) {
    xsltRegisterExtModuleElement(BODY, EXSLT_FUNCTIONS_NAMESPACE, NULL, run_body);
}
