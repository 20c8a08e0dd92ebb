"""The Neural Net node: its settings and its reports. `nodes/learn/` does the training."""
