"""Synchronisation: flags, barriers and cross-core flags. Opcodes 0x40 to 0x47."""

from ..instruction import Cost, Instruction, Keywords, Rule, integer, keyword
from ..machine import CROSS_IDS, EVENT_IDS, Pipe

_NAMES = tuple(str(pipe) for pipe in Pipe)
PIPES = Keywords(
    "pipe",
    (*_NAMES, "all"),
    (
        ("scalar", "s"),
        ("vec", "v"),
        ("cube", "m"),
        *((f"pipe_{name}", name) for name in (*_NAMES, "all")),
    ),
)
CROSS_MODES = Keywords(
    "cross", ("all", "pair", "group"), (("0", "all"), ("1", "pair"), ("2", "group"))
)

FLAG = (
    keyword("src", PIPES, "the pipe that sets the flag"),
    keyword("dst", PIPES, "the pipe that waits for it"),
    integer("id", 0, EVENT_IDS - 1, "event id, also spelled EVENT_ID0 and so on"),
)
FLAG_RULES = (
    Rule("src != PIPE_ALL", "src", "a flag joins two single pipes; use pipe_barrier all"),
    Rule("dst != PIPE_ALL", "dst", "a flag joins two single pipes; use pipe_barrier all"),
    Rule("src != dst", "dst", "a flag joins two different pipes; within one, use pipe_barrier"),
)
CROSS_ID = integer("id", 0, CROSS_IDS - 1, "counter")

ROWS = (
    Instruction("set_flag", 0x40, Pipe.S, Cost.SYNC, FLAG,
                "raise the flag once everything before it on src has finished",
                "set_flag mte2, v, 0", rules=FLAG_RULES, form="flag"),
    Instruction("wait_flag", 0x41, Pipe.S, Cost.SYNC, FLAG,
                "hold dst until the flag is up, then clear it",
                "wait_flag mte2, v, 0", rules=FLAG_RULES, form="flag"),
    Instruction("pipe_barrier", 0x42, Pipe.S, Cost.SYNC,
                (keyword("pipe", PIPES, "a pipe, or all"),),
                "hold the pipe until its earlier work has finished; all holds the scalar unit too",
                "pipe_barrier v",
                rules=(Rule("pipe != PIPE_S", "pipe",
                            "scalar code is always in order; use another pipe, or all"),),
                form="barrier"),
    Instruction("cross_set_flag", 0x43, Pipe.S, Cost.SYNC,
                (keyword("pipe", PIPES, "the pipe whose earlier work must finish first"),
                 keyword("mode", CROSS_MODES, "the cores that take part"), CROSS_ID),
                "signal other cores; their counters rise once every core taking part has signalled",
                "cross_set_flag mte3, all, 0",
                rules=(Rule("pipe != PIPE_S and pipe != PIPE_ALL", "pipe",
                            "a cross-core flag is set by one queued pipe, not by s or all"),),
                form="cross"),
    Instruction("cross_wait_flag", 0x44, Pipe.S, Cost.SYNC, (CROSS_ID,),
                "hold the scalar unit until this core's counter is above zero, then lower it",
                "cross_wait_flag 0", form="cross"),
)  # fmt: skip
