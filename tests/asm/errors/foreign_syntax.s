.text                       ; error: there are no sections
.globl main                 ; error: every .kernel is exported
.section .rodata            ; error: there are no sections
SIZE = 4                    ; error: .equ NAME, value
.macro twice arg
    add x5, x5, \arg        ; error at \: write arg, not \arg
.endm
.kernel k
.ifdef FAST                 ; error: .default NAME, 0
.endif
    add x5, x5, #5          ; error at #: write a number bare
    li x5, SIZE // 2        ; error at //: could be a division or a comment
    nop /* why */           ; error: no /* */ comments
    ld.s32 x5, 8(x6)        ; error: write x6 + 8
    ld.s32 x5, [x6, 8]      ; error: write x6 + 8
    li r3, 1                ; error at r3: the registers are x0 to x31
    li x32, 1               ; error at x32: the registers are x0 to x31
    li %x5, 1               ; error: take no prefix
    li x5, $20              ; error: take no prefix
    li.f32 x5, 1.0f         ; error: with no suffix
    lw x5, x6               ; error: ld.s32
    mov x5, x6              ; error: mv rd
    print 'x'               ; error: double quotes
.end
