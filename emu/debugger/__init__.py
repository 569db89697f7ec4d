"""The debugger.

From the bottom up: `search` hands stop conditions to the core; `timeline` takes one machine to any
moment of its run; `navigator` decides where a motion ends; `view` reads the state there; `debugger`
is the public class; and `commands`, `display` and `prompt` make a command line of it.
"""
