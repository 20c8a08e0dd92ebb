"""The nodes that come with Ponkan: a folder for each palette tab, each listing its own."""
