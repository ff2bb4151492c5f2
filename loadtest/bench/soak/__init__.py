"""Mixed traffic for a long time, under which memory and descriptors must stay flat."""
