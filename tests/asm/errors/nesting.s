.endif                      ; error: .endif has no .if before it
    nop                     ; error: an instruction must be inside a kernel
    nop
.macro m
.endmacro                   ; error: did you mean .endm?
.kernel first               ; error: .kernel has no .end
.kernel second
.if 1
.else
.elif 1                     ; error: .elif cannot follow .else
.endif
.rept 2                     ; error: .rept has no .endr
.end second                 ; error: .end takes no operands
