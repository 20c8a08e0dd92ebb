"""The supervised models other than the neural net. They are saved and scored as plain arrays."""
