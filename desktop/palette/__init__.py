"""The list of the kinds of node, from which streams are built."""
