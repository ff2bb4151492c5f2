/* libxml2's streaming validator, driven by events from Rust instead of a parser. */

#include <libxml/parser.h>
#include <libxml/xmlschemas.h>

typedef struct {
    xmlSchemaValidCtxtPtr context;
    xmlSchemaSAXPlugPtr plug;
    xmlSAXHandlerPtr events;
    void *receiver;
    int depth;
} validator;

xmlSchemaPtr wsmb_schema_compile(const char *uri) {
    xmlSchemaParserCtxtPtr parser = xmlSchemaNewParserCtxt(uri);
    xmlSchemaPtr schema = xmlSchemaParse(parser);
    xmlSchemaFreeParserCtxt(parser);
    return schema;
}

void wsmb_validator_free(validator *self) {
    xmlSchemaSAXUnplug(self->plug);
    /* Unplugging inside an element moves the state of its identity constraints to a cache that only the next
       unplugging frees. */
    if (self->depth > 0)
        xmlSchemaSAXUnplug(xmlSchemaSAXPlug(self->context, &self->events, &self->receiver));
    xmlSchemaFreeValidCtxt(self->context);
    xmlFree(self);
}

validator *wsmb_validator_new(xmlSchemaPtr schema) {
    validator *self = xmlMalloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (validator){.context = xmlSchemaNewValidCtxt(schema)};
    self->plug = xmlSchemaSAXPlug(self->context, &self->events, &self->receiver);
    if (self->plug)
        return self;
    wsmb_validator_free(self);
    return NULL;
}

/* Each event returns 1 while all is valid. */

int wsmb_validator_start(validator *self, const xmlChar *local, const xmlChar *uri, int binding_count,
                         const xmlChar **bindings, int attribute_count, const xmlChar **attributes) {
    self->depth++;
    self->events->startElementNs(self->receiver, local, NULL, uri, binding_count, bindings, attribute_count, 0,
                                 attributes);
    return xmlSchemaIsValid(self->context);
}

int wsmb_validator_text(validator *self, const xmlChar *text, int length) {
    self->events->characters(self->receiver, text, length);
    return xmlSchemaIsValid(self->context);
}

int wsmb_validator_end(validator *self, const xmlChar *local, const xmlChar *uri) {
    self->events->endElementNs(self->receiver, local, NULL, uri);
    int valid = xmlSchemaIsValid(self->context);
    self->depth -= valid == 1;
    return valid;
}
