//! XML Schema validation, by libxml2.
