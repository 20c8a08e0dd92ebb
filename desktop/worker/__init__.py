"""The process that holds the data and runs streams, and the window's line to it.

Only `client` uses Qt. The rest runs in the worker, which must stay free of it.
"""
