"""The Type node's grid of fields, and how it and the quick start describe a field."""
