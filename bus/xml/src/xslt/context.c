/*
 * The transform context of a compiled stylesheet. Making one fills two tables with XPath's functions and XSLT's
 * elements, which takes as long as a small transform. So those are kept, and all else goes back to how it began.
 */

#include <string.h>

#include <libxslt/documents.h>
#include <libxslt/transform.h>
#include <libxslt/variables.h>
#include <libxslt/xsltconfig.h>

#include "shim.h"

/* A later release may own more in a new context than what is kept or renewed here. */
#define LAST_KNOWN_RELEASE 10135
/* The dictionary gains every name that messages bring. */
#define MOST_NAME_BYTES (64 << 10)

int wsmb_new_context(context *own, xsltStylesheetPtr style, xmlDocPtr input) {
    own->run = xsltNewTransformContext(style, input);
    if (own->run) {
        own->blank = *own->run;
        own->blank.docList = own->blank.document = NULL;
    }
    return own->run != NULL;
}

int wsmb_resume_context(context *own, xmlDocPtr input) {
    xsltTransformContextPtr run = own->run;
    size_t extras = run->extrasMax * sizeof *run->extras;
    if (extras && (run->extras = xmlMalloc(extras)))
        memset(run->extras, 0, extras);
    if ((run->document = xsltNewDocument(run, input)))
        run->document->main = 1;
    run->xpathCtxt->doc = input;
    run->xpathCtxt->opCount = 0;
    return run->document && (run->extras || !extras);
}

/* Extension modules with a state, such as EXSLT's functions, are set up only along with a context. */
static int can_be_kept(const context *own) {
    return LIBXSLT_VERSION <= LAST_KNOWN_RELEASE && own->run->state == XSLT_STATE_OK && !own->blank.extInfos &&
           !own->run->extFunctions && xmlDictGetUsage(own->run->dict) <= MOST_NAME_BYTES;
}

void wsmb_end_context(context *own, int may_keep) {
    xsltTransformContextPtr run = own->run;
    xsltTransformContextPtr spent = run && may_keep && can_be_kept(own) ? xmlMalloc(sizeof *spent) : NULL;
    if (!spent) {
        xsltFreeTransformContext(run);
        own->run = NULL;
        return;
    }
    /* These point at the context, so they go while it is whole. */
    xsltFreeGlobalVariables(run);
    run->globalVars = NULL;
    *spent = *run;
    *run = own->blank;
    run->extras = NULL;
#define KEEP(field) (run->field = spent->field, spent->field = 0)
    KEEP(xpathCtxt), KEEP(extElements), KEEP(dict), KEEP(cache);
    KEEP(templTab), KEEP(templMax), KEEP(varsTab), KEEP(varsMax);
    xsltFreeTransformContext(spent);
}
