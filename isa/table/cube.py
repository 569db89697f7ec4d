"""CUBE: the matrix unit. Opcodes 0xD0 to 0xDF."""

from ..elements import BF16, F16, F32, S4, S8
from ..instruction import (
    Cost,
    Instruction,
    Keywords,
    Rule,
    added,
    destination,
    each,
    integer,
    keyword,
    optional,
    source,
    switch,
    updated,
)
from ..machine import Memory, Pipe

UNIT_FLAG = integer("unit_flag", 0, 3, "0 off; 2 waits for L0C; 3 also hands it over", 0)
UNIT_FLAG_RULE = Rule("unit_flag != 1", "unit_flag", "unit_flag is 1, but must be 0, 2 or 3")

ROWS = (
    Instruction(
        "mmad", 0xD0, Pipe.M, Cost.CUBE,
        (updated(destination("c", Memory.L0C, 1024, "m x n, nz; f32, or s32 for s8 and s4")),
         source("a", Memory.L0A, 512, "m x k, zz"),
         source("b", Memory.L0B, 512, "k x n, zn"),
         integer("m", 0, 4095, "rows of A and C"),
         integer("k", 0, 4095, "columns of A and rows of B"),
         integer("n", 0, 4095, "columns of B and C"),
         integer("acc", 0, 1, "1 starts from C instead of zero", 0),
         optional(source("bias", Memory.BT, 64, "a row of n values that C starts from")),
         integer("gemv", 0, 1, "1 reads A as one plain row", 0),
         UNIT_FLAG,
         *added(
             keyword("hf32", Keywords("hf32", ("off", "even", "near")),
                     "rounds f32 A and B to 11 fraction bits, which doubles the speed. A tie goes"
                     " to even, or with near toward zero. Subnormals become zero", "off"),
             integer("k_align", 8, 16, "16 gives a row of f32 A an even number of fractals, as a"
                     " transposing load leaves it; other types ignore it", 8, 8),
             switch("saturate", "1 turns a float result of inf into the largest finite value of"
                    " its sign, and NaN into +0"))),
        "C = start + A x B. Floats add up in f32 in ascending k, one fused multiply-add a step;"
        " integers add up exactly and saturate once. The rest of C's last fractals becomes"
        " undefined",
        "mmad.f16 c0, a0, b0, 32, 32, 32",
        each(F16, BF16, F32, S8, S4),
        (Rule("not (given(bias) and acc)", "bias", "C starts from bias or from itself, not both"),
         Rule("not gemv or m <= 1", "gemv", "gemv=1 needs m=1, but m is {m}"),
         Rule("not given(bias) or src_bits > 4", "bias", "s4 takes no bias"),
         UNIT_FLAG_RULE),
        form="mmad", handler="mmad", added_variants=1,
    ),
)  # fmt: skip
