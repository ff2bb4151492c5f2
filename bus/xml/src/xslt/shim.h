/* What the C files of this folder call in each other, in ../libxml and in Rust. */

#include <stddef.h>

#include <libxslt/xsltInternals.h>

/* function_body.c, shortcut.c */
void wsmb_register_function_body(void);
void wsmb_wrap_function_bodies(xmlDocPtr module);
void wsmb_add_shortcuts(xsltStylesheetPtr style);

/* ../libxml */
void wsmb_on_generic_error(void *unused, const char *format, ...);
void wsmb_on_report(int is_error, int code, const char *file, int line, const char *message);
void wsmb_watch_memory(ptrdiff_t bytes, void (*alarm)(void *data), void *data);

/* engine.rs, number.rs */
int wsmb_copy_file(const void *files, size_t number, int as_module, xmlDocPtr target);
int wsmb_number_in_full(double number, char *text, size_t size);
