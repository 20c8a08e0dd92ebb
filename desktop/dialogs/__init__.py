"""The dialogs that edit a node, generated from its settings."""
