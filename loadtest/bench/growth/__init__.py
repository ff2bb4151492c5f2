"""The same work at a usual size and at ten times that, for each thing that has a size."""
