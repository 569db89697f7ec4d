"""The debugger.

From the bottom up: `replay` takes one machine to any moment of its run; `navigator` decides where
a motion ends; `snapshot` reads the state there; `cursor` is where the user stands; and `debugger`
is the public class. The package `console` makes a command line of it.
"""
