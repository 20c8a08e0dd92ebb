"""Sorting, joining and grouping whole tables, for the nodes that change rows."""
