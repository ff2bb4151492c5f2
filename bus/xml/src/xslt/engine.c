/* Compiles and runs stylesheets. Files come from Rust, by number, and nothing can be written. */

#include <stdarg.h>
#include <stdio.h>

#include <libxml/xpathInternals.h>

#include <libexslt/exslt.h>
#include <libxslt/documents.h>
#include <libxslt/extensions.h>
#include <libxslt/extra.h>
#include <libxslt/security.h>
#include <libxslt/transform.h>
#include <libxslt/variables.h>
#include <libxslt/xsltutils.h>

#include "../libxml/memory.h"
#include "shim.h"

/* Codes for reports; engine.rs has the same. */
enum { TERMINATED = -1, TOO_DEEP = -2 };

/* The slab has room for the input and much of the result of a usual message. The rest is allocated node by node. */
#define SLAB_PER_BYTE 32
#define LARGEST_SLAB (16 << 20)

/* A compiled stylesheet, and its present run. */
typedef struct {
    xsltStylesheetPtr style;
    context context;
    xmlDocPtr input, result;
    int is_input_in_slab;
} engine;

/* The files of the stylesheet that this thread is compiling or running. */
static _Thread_local const void *current_files;

static xmlDocPtr new_document(xmlDictPtr names) {
    xmlDocPtr document = names ? xmlNewDoc(NULL) : NULL;
    if (document) {
        document->dict = names;
        xmlDictReference(names);
    }
    return document;
}

static xmlDocPtr load_file(const xmlChar *uri, xmlDictPtr names, int options, void *asker, xsltLoadType type) {
    size_t number;
    (void)options, (void)asker;
    xmlDocPtr document = sscanf((const char *)uri, "wsmb:%zu", &number) == 1 ? new_document(names) : NULL;
    if (document && wsmb_copy_file(current_files, number, type != XSLT_LOAD_DOCUMENT, document)) {
        document->URL = xmlStrdup(uri);
        if (type != XSLT_LOAD_DOCUMENT)
            wsmb_wrap_function_bodies(document);
        return document;
    }
    xmlFreeDoc(document);
    return NULL;
}

static void refuse_document(xmlXPathParserContextPtr xpath, int count) {
    (void)count;
    xsltTransformError(xsltXPathGetTransformContext(xpath), NULL, NULL,
                       "document() reads only a file that is named by a literal, relative path");
    xpath->error = XPATH_INVALID_OPERAND;
}

/* wsmb-document('wsmb:N') stands for a document() whose file was read at load. */
static void preloaded_document(xmlXPathParserContextPtr xpath, int count) {
    xmlChar *uri = count == 1 ? xmlXPathPopString(xpath) : NULL;
    xsltDocumentPtr found = xsltLoadDocument(xsltXPathGetTransformContext(xpath), uri);
    xmlFree(uri);
    if (found)
        valuePush(xpath, xmlXPathNewNodeSet((xmlNodePtr)found->doc));
    else
        refuse_document(xpath, count);
}

/* wsmb-decimal(x) is x, unless that is a number whose text would have an exponent. */
static void decimal(xmlXPathParserContextPtr xpath, int count) {
    if (count != 1 || !xpath->value || xpath->value->type != XPATH_NUMBER)
        return;
    char text[400] = "";
    if (wsmb_number_in_full(xpath->value->floatval, text, sizeof text)) {
        xmlXPathFreeObject(valuePop(xpath));
        valuePush(xpath, xmlXPathNewCString(text));
    }
}

static int terminates(xmlNodePtr instruction) {
    xmlChar *value = instruction ? xmlGetNoNsProp(instruction, BAD_CAST "terminate") : NULL;
    int yes = xmlStrEqual(value, BAD_CAST "yes");
    xmlFree(value);
    return yes;
}

/* Both errors and xsl:message come here. Only an error has changed the state by then. */
static void on_message(void *data, const char *format, ...) {
    xsltTransformContextPtr run = data;
    int code = run->depth >= run->maxTemplateDepth ? TOO_DEEP : 0;
    if (run->state != XSLT_STATE_OK)
        run->state = XSLT_STATE_STOPPED;
    else if (terminates(run->inst))
        code = TERMINATED;
    else
        return;
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    wsmb_on_report(1, code, NULL, 0, message);
}

static void on_too_much_memory(void *data) {
    xsltTransformContextPtr run = data;
    wsmb_on_report(1, 0, NULL, 0, "it takes more memory than a transform may");
    run->state = XSLT_STATE_STOPPED;
    run->xpathCtxt->opLimit = 1;
}

void wsmb_xslt_start(void) {
    xsltSetGenericErrorFunc(NULL, wsmb_on_generic_error);
    xsltInit();
    exsltRegisterAll();
    wsmb_register_function_body();
    xsltSetLoaderFunc(load_file);
    xsltUnregisterExtModuleElement(BAD_CAST "document", EXSLT_COMMON_NAMESPACE);
    xsltUnregisterExtModuleElement(BAD_CAST "debug", XSLT_LIBXSLT_NAMESPACE);
    /* Other elements that write, such as saxon:output, ask these first. */
    xsltSecurityPrefsPtr rights = xsltNewSecurityPrefs();
    xsltSetSecurityPrefs(rights, XSLT_SECPREF_WRITE_FILE, xsltSecurityForbid);
    xsltSetSecurityPrefs(rights, XSLT_SECPREF_CREATE_DIRECTORY, xsltSecurityForbid);
    xsltSetSecurityPrefs(rights, XSLT_SECPREF_WRITE_NETWORK, xsltSecurityForbid);
    xsltSetDefaultSecurityPrefs(rights);
}

int wsmb_is_expression(const xmlChar *text) {
    xmlXPathCompExprPtr compiled = xmlXPathCompile(text);
    xmlXPathFreeCompExpr(compiled);
    return compiled != NULL;
}

engine *wsmb_xslt_compile(const void *files) {
    current_files = files;
    engine *own = xmlMalloc(sizeof *own);
    xmlDictPtr names = own ? xmlDictCreate() : NULL;
    xmlDocPtr document = load_file(BAD_CAST "wsmb:0", names, 0, NULL, XSLT_LOAD_START);
    xmlDictFree(names);
    xsltStylesheetPtr style = document ? xsltParseStylesheetDoc(document) : NULL;
    current_files = NULL;
    if (!style) {
        xmlFreeDoc(document);
        xmlFree(own);
        return NULL;
    }
    wsmb_add_shortcuts(style);
    *own = (engine){.style = style};
    return own;
}

xsltStylesheetPtr wsmb_xslt_style(engine *own) {
    return own->style;
}

void wsmb_xslt_free(engine *own) {
    wsmb_end_context(&own->context, 0);
    xsltFreeStylesheet(own->style);
    xmlFree(own);
}

static int new_context(engine *own) {
    if (!wsmb_new_context(&own->context, own->style, own->input))
        return 0;
    xmlXPathContextPtr xpath = own->context.run->xpathCtxt;
    /* A function is replaced by removing it first. */
    xmlXPathRegisterFunc(xpath, BAD_CAST "document", NULL);
    xmlXPathRegisterFunc(xpath, BAD_CAST "document", refuse_document);
    xmlXPathRegisterFunc(xpath, BAD_CAST "wsmb-document", preloaded_document);
    xmlXPathRegisterFunc(xpath, BAD_CAST "wsmb-decimal", decimal);
    return 1;
}

/* Gives the empty document that is to be the input. Even after NULL, wsmb_run_end must follow, on this thread. */
xmlDocPtr wsmb_run_start(engine *own, size_t input_size, int depth, unsigned long instructions, unsigned long steps) {
    own->input = xmlNewDoc(NULL);
    if (!own->input || !(own->context.run ? wsmb_resume_context(&own->context, own->input) : new_context(own)))
        return NULL;
    xsltTransformContextPtr run = own->context.run;
    /* With one dictionary for stylesheet, input and result, equal names are equal pointers. */
    own->input->dict = run->dict;
    xmlDictReference(run->dict);
    run->maxTemplateDepth = depth;
    run->maxTemplateVars = 100 * depth + 15000;
    run->opLimit = instructions;
    run->xpathCtxt->opLimit = steps;
    xsltSetTransformErrorFunc(run, run, on_message);
    wsmb_open_slab(input_size < LARGEST_SLAB / SLAB_PER_BYTE ? input_size * SLAB_PER_BYTE : LARGEST_SLAB);
    return own->input;
}

void wsmb_run_set(engine *own, const xmlChar *parameter, const xmlChar *value) {
    xsltQuoteOneUserParam(own->context.run, parameter, value);
}

xmlDocPtr wsmb_run_apply(engine *own, const void *files, ptrdiff_t memory) {
    xsltTransformContextPtr run = own->context.run;
    own->is_input_in_slab = !wsmb_slab.has_spilled;
    current_files = files;
    wsmb_watch_memory(memory, on_too_much_memory, run);
    own->result = xsltApplyStylesheetUser(own->style, own->input, NULL, NULL, NULL, run);
    wsmb_watch_memory(0, NULL, NULL);
    /* This is the first report only after a terminating xsl:message that has no text. */
    if (run->state == XSLT_STATE_STOPPED)
        wsmb_on_report(1, TERMINATED, NULL, 0, "");
    current_files = NULL;
    return own->result;
}

void wsmb_run_end(engine *own, int has_succeeded) {
    /* The context goes first, since it points into the input. */
    wsmb_end_context(&own->context, has_succeeded);
    xmlFreeDoc(own->result);
    if (own->is_input_in_slab)
        own->input->children = own->input->last = NULL;
    xmlFreeDoc(own->input);
    wsmb_close_slab();
    own->input = own->result = NULL;
    own->is_input_in_slab = 0;
}
