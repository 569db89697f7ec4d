"""The debugger's command line, built on the public members of `Debugger`.

From the bottom up: `display`, `grids` and `values` draw; `session` holds what commands share;
`moving`, `looking` and `info` carry commands out; `table` lists them; `shell` runs a line of
input; and `prompt` reads lines from a terminal.
"""
