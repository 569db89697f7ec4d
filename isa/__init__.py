"""The instruction set as data: the table, types, layouts, encoding, binaries and chips."""
