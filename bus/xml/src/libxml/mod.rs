//! What the bindings to libxml2 and libxslt share.
