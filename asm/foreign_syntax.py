"""Hints for what other assemblers accept and this one does not."""

import re


def _table(hints: dict[str, str]) -> dict[str, str]:
    return {word: hint for words, hint in hints.items() for word in words.split()}


MEMORY_OPERAND = "an address is a plain expression: write x6 + 8, not 8(x6) or [x6, 8]"

CHARACTERS = _table({
    "$": "registers and numbers take no prefix: write x5, or 0x20",
    "'": 'strings take double quotes, "like this"',
    "{ }": "there are no braces: a body ends with .end, .endm, .endif, .endfor and so on",
    "@": "labels inside a macro are already private to each expansion",
    "»": "if the file is UTF-8 with a few bytes that are not, give --encoding utf-8",
})  # fmt: skip

DIRECTIVES = _table({
    ".text .data .bss .rodata .section .code":
        "there are no sections: put code between .kernel NAME and .end",
    ".globl .global .type .size .func .proc .extern":
        "every .kernel is exported: put code between .kernel NAME and .end",
    ".byte .half .short .word .long .dword .quad .float .double .ascii .asciz .string":
        "declare data with .const name, type[dims], values...",
    ".space .zero .skip .comm .lcomm": "reserve space with .buffer or .workspace",
    ".align .balign .p2align .org": "buffers are aligned for you; at= places one",
    ".set .define .def .eqv .equiv": "name a constant with .equ NAME, value",
    ".req .alias": "name a register with .reg name, or .reg name=x7",
    ".local": "labels inside a macro are already private to each expansion",
    "»": "if the file is UTF-8 with a few bytes that are not, give --encoding utf-8",
    ".ifdef .ifndef": "give the name a value with .default NAME, 0 and test it with .if NAME",
    ".file .line": 'write .loc "file", line',
    ".error .err": 'write .assert 0, "message"',
})  # fmt: skip

# What a foreign opening or closing directive stands for, so that those around it still match.
NESTING_DIRECTIVES = _table({
    ".ifdef .ifndef .ifeq .ifne": ".if",
    ".elseif .elsif": ".elif",
    ".fi": ".endif",
    ".endmacro": ".endm",
    ".rep .repeat .irp": ".rept",
    ".endrep .endrept .endrepeat": ".endr",
    ".endf .next": ".endfor",
    ".endw .wend": ".endwhile",
    ".endkernel .endk": ".end",
})  # fmt: skip

MNEMONICS = _table({
    "lb lbu lh lhu lw lwu ldr ldrb ldrh flw load":
        "load with ld and a type: ld.s32 x5, x6 + 8",
    "sb sh sw sd str strb strh fsw store": "store with st and a type: st.s32 x5, x6 + 8",
    "mov move movi movz lui": "write mv rd, register or li rd, constant",
    "la lea adr": "ldarg gives a tensor's address, and li a buffer's",
    "jmp b br bra goto jump": "jump with j label",
    "jal jalr bl": "call a subroutine with call label, and leave it with ret",
    "jr bx": "the only jump to a register is ret, which goes to ra",
    "cmp test": "branches compare for themselves: blt a, b, label",
    "bltz blez bgtz bgez": "compare with the constant: blt a, 0, label",
    "shl lsl": "shift left with sll",
    "shr lsr asr sar": "shift right with srl, or with sra to keep the sign",
    "inc dec": "write add rd, rd, 1 or sub rd, rd, 1",
    "neg": "write sub rd, x0, a",
    "not": "write xor rd, a, -1",
    "ecall exit hlt syscall": "end the block with halt",
})  # fmt: skip

TYPES = _table({
    "half fp16 float16": "f16",
    "float fp32 float32": "f32",
    "bfloat16": "bf16",
    "int": "s32",
    **{f"i{bits} int{bits} int{bits}_t": f"s{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits} uint{bits}_t": f"u{bits}" for bits in (8, 16, 32, 64)},
})  # fmt: skip


def register_hint(name: str) -> str:
    """A hint if `name` looks like another machine's register."""
    if re.fullmatch(r"[rwx]\d{1,3}|[ats]\d{1,2}|zero|[xw]zr|lr|fp|[er][a-d]x", name.lower()):
        return "the registers are x0 to x31, ra and sp; .reg gives them other names"
    return ""
