"""From a grid of cells to views: the header, ids, annotations and orientation, for every format alike."""
