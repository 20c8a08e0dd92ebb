"""From a file to a table: a format gives raw columns, and `columns` says what each one means."""
