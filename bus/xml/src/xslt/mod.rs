//! XSLT 1.0 and EXSLT, by libxslt.
