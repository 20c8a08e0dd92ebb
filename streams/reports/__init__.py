"""Reports as trees of blocks, and the ways of drawing them that need no window."""
