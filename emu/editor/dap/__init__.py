"""The debug adapter, which speaks the Debug Adapter Protocol for a `Debugger`.

`wire` reads and writes messages; `server` takes requests in order, and interrupts a motion for
those that cannot wait; `adapter` answers them, with the help of the other modules.
"""
