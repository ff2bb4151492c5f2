//! XPath 1.0 over the tree.
