"""The debugger's command line.

`table` lists the commands, which `moving`, `looking` and `info` carry out; `display` and `grids`
draw; `shell` runs a line of input; and `prompt` reads lines from a terminal.
"""
