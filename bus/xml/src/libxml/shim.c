/* What Rust cannot do portably: variadic callbacks, and fields of structures that differ between releases. */

#include <stdarg.h>
#include <stdio.h>

#include <libxml/globals.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>
#include <libxml/xmlschemastypes.h>

#if LIBXML_VERSION >= 21200
typedef const xmlError *error_pointer;
#else
typedef xmlError *error_pointer;
#endif

/* In reports.rs and sources.rs. */
void wsmb_on_report(int is_error, int code, const char *file, int line, const char *message);
const char *wsmb_find_source(const char *uri, int *length);

static void on_structured_error(void *unused, error_pointer error) {
    (void)unused;
    wsmb_on_report(error->level >= XML_ERR_ERROR, error->code, error->file, error->line, error->message);
}

void wsmb_on_generic_error(void *unused, const char *format, ...) {
    char message[1024];
    va_list arguments;
    (void)unused;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    wsmb_on_report(1, 0, NULL, 0, message);
}

/* The schema parser takes a document for missing, not malformed, if the last error was one of input. */
static void note_missing_document(void) {
    xmlResetLastError();
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    xmlError *last = (xmlError *)&xmlLastError;
#pragma GCC diagnostic pop
    last->domain = XML_FROM_IO;
    last->code = XML_IO_ENOENT;
}

/* Stands in for the loader that reads files and the network. */
static xmlParserInputPtr load_from_memory(const char *uri, const char *public_id, xmlParserCtxtPtr parser) {
    int length = 0;
    const char *text = uri ? wsmb_find_source(uri, &length) : NULL;
    (void)public_id;
    if (!text) {
        note_missing_document();
        return NULL;
    }
    xmlParserInputBufferPtr buffer = xmlParserInputBufferCreateMem(text, length, XML_CHAR_ENCODING_NONE);
    xmlParserInputPtr input = buffer ? xmlNewIOInputStream(parser, buffer, XML_CHAR_ENCODING_NONE) : NULL;
    if (input)
        input->filename = (const char *)xmlStrdup(BAD_CAST uri);
    return input;
}

void wsmb_start_process(void) {
    xmlInitParser();
    /* Left to its first use, this would race between threads. */
    xmlSchemaInitTypes();
    xmlSetExternalEntityLoader(load_from_memory);
}

void wsmb_start_thread(void) {
    xmlSetStructuredErrorFunc(NULL, on_structured_error);
    xmlSetGenericErrorFunc(NULL, wsmb_on_generic_error);
}
