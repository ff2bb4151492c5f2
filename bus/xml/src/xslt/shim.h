/* What the C files of this folder call in each other, in ../libxml and in Rust. */

#include <stddef.h>

#include <libxslt/xsltInternals.h>

/* context.c. `run` is NULL while there is none. The first two give 0 when memory runs out. */
typedef struct {
    xsltTransformContextPtr run;
    xsltTransformContext blank;
} context;

int wsmb_new_context(context *own, xsltStylesheetPtr style, xmlDocPtr input);
int wsmb_resume_context(context *own, xmlDocPtr input);
void wsmb_end_context(context *own, int may_keep);

/* function_body.c, shortcut.c */
void wsmb_register_function_body(void);
void wsmb_wrap_function_bodies(xmlDocPtr module);
void wsmb_add_shortcuts(xsltStylesheetPtr style);

/* ../libxml */
void wsmb_on_generic_error(void *unused, const char *format, ...);
void wsmb_on_report(int is_error, int code, const char *file, int line, const char *message);

/* engine.rs, number.rs */
int wsmb_copy_file(const void *files, size_t number, int as_module, xmlDocPtr target);
int wsmb_number_in_full(double number, char *text, size_t size);
