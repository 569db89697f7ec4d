"""The planner of flags, behind `.sync auto`, `npu-emu fix` and the edits of findings.

What a kernel's instructions depend on:

    graph                     its control flow, with the places where code can go
    symbolic, values          what registers hold, as polynomials
    operations                what scalar instructions do to those
    contexts                  the values that slot counters have together
    extents, regions          the bytes that an operand may touch
    classes, dependences      which earlier accesses each instruction must wait for

What orders them, and what to add:

    ordering, balance         happens-before, and whether the kernel's own flags alternate
    channels, rings           where the sets and waits of one flag, or of one for each slot, go
    event_ids, causes         their ids, and the two lines that they are for
    remedies, planner         one flag, barrier or dcci; and all that a kernel needs
    auto                      those as instructions

In a source that is synchronised by hand:

    places, study             where a line can go, and which dependences are beyond doubt
    halves, mending, needless a missing set or wait; missing flags; those that order nothing
    edits                     a plan as lines and advice
    hazards, repairs, near_misses    the same for a run's findings, and why the flags there fail
"""
