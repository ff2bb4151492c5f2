/* Shows Rust a result tree and the xsl:output that goes with it, and writes what only libxml2 can. */

#include <libxml/parserInternals.h>

#include <libxslt/imports.h>
#include <libxslt/xsltutils.h>

/* result.rs has these structures too. */

enum { OTHER, ELEMENT, TEXT, UNESCAPED_TEXT, COMMENT, INSTRUCTION };

typedef struct {
    int kind;
    const xmlChar *prefix, *uri, *name, *content;
    const void *first_child, *next, *first_attribute, *first_declaration;
} node_view;

typedef struct {
    const xmlChar *method, *encoding, *doctype_public, *doctype_system;
    int indent, omit_declaration, standalone;
} output_view;

int wsmb_on_bytes(void *sink, const char *bytes, int length);

/* Views a document, an attribute or any other node. */
void wsmb_view_node(const xmlNode *node, node_view *view) {
    *view = (node_view){.name = node->name, .first_child = node->children, .next = node->next};
    const xmlNs *ns = NULL;
    switch (node->type) {
    case XML_ELEMENT_NODE:
        view->kind = ELEMENT;
        view->first_attribute = node->properties;
        view->first_declaration = node->nsDef;
        ns = node->ns;
        break;
    case XML_ATTRIBUTE_NODE:
        ns = ((const xmlAttr *)node)->ns;
        break;
    case XML_TEXT_NODE:
    case XML_CDATA_SECTION_NODE:
        view->kind = node->name == xmlStringTextNoenc ? UNESCAPED_TEXT : TEXT;
        view->content = node->content;
        break;
    case XML_COMMENT_NODE:
    case XML_PI_NODE:
        view->kind = node->type == XML_PI_NODE ? INSTRUCTION : COMMENT;
        view->content = node->content;
        break;
    default:
        break;
    }
    if (ns) {
        view->prefix = ns->prefix;
        view->uri = ns->href;
    }
}

void wsmb_view_declaration(const xmlNs *ns, node_view *view) {
    *view = (node_view){.prefix = ns->prefix, .uri = ns->href, .next = ns->next};
}

void wsmb_view_output(xsltStylesheetPtr style, output_view *view) {
    XSLT_GET_IMPORT_PTR(view->method, style, method)
    XSLT_GET_IMPORT_PTR(view->encoding, style, encoding)
    XSLT_GET_IMPORT_PTR(view->doctype_public, style, doctypePublic)
    XSLT_GET_IMPORT_PTR(view->doctype_system, style, doctypeSystem)
    XSLT_GET_IMPORT_INT(view->indent, style, indent)
    XSLT_GET_IMPORT_INT(view->omit_declaration, style, omitXmlDeclaration)
    XSLT_GET_IMPORT_INT(view->standalone, style, standalone)
}

int wsmb_is_html(xmlDocPtr result) {
    return result->type == XML_HTML_DOCUMENT_NODE;
}

/* The two writers take NULL for UTF-8, and say whether they succeeded. */

static xmlOutputBufferPtr open_output(const char *encoding, void *sink) {
    xmlCharEncodingHandlerPtr encoder = encoding ? xmlFindCharEncodingHandler(encoding) : NULL;
    return encoding && !encoder ? NULL : xmlOutputBufferCreateIO(wsmb_on_bytes, NULL, sink, encoder);
}

int wsmb_write_html(xmlDocPtr result, xsltStylesheetPtr style, const char *encoding, void *sink) {
    xmlOutputBufferPtr output = open_output(encoding, sink);
    if (!output)
        return 0;
    /* Without it, attributes are written in ASCII. */
    if (!result->encoding)
        result->encoding = xmlStrdup(BAD_CAST "UTF-8");
    int written = xsltSaveResultTo(output, result, style);
    return xmlOutputBufferClose(output) >= 0 && written >= 0;
}

int wsmb_write_encoded(const char *text, int length, const char *encoding, void *sink) {
    xmlOutputBufferPtr output = open_output(encoding, sink);
    if (!output)
        return 0;
    int written = xmlOutputBufferWrite(output, length, text);
    return xmlOutputBufferClose(output) >= 0 && written >= 0;
}
