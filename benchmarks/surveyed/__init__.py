"""What the surveys share: tables, a stream for each node, and the same work done by hand."""
