.macro marks name
.while 1
name:   nop
.endwhile
.endm
.macro owns_a_buffer
.buffer own, ub, f16[16]
.endm
.for i, 0, 4                ; error at .for: .for must be inside a kernel
.endfor
.if block_idx               ; error at .if: outside a kernel, a condition must be a constant
.endif
.kernel k
.dim    n
.scalar alpha, f32
.in     lens, s32[n]
.reg    r
.break                      ; error: .break must be inside a .for or a .while
.continue                   ; error: .continue must be inside
.endfor                     ; error: .endfor has no .for before it
.endwhile                   ; error: .endwhile has no .while before it
.for i, 0, n, 0             ; error at 0: the step is 0, but must be positive
        add r, r, j         ; error at j: j is not defined
.endfor
.for i, n, 0, -1            ; error at -1: to count down
.endfor
.for i, 0.5, alpha, 1.5     ; error at 0.5: expected an integer ; error at alpha: a float known only at launch ; error at 1.5: expected an integer
.endfor
.for i, 0, lens[r]          ; error at lens[r]: load it into a register with ld
.endfor
.for i, 0                   ; error: .for is missing stop
        add r, r, i
.endfor
.for i 0, 4                 ; error at 0: a comma or an operator is missing
        add r, r, i
        vadd.f16 r          ; error: is missing src0 and src1
.endfor
.for x5, 0, 4               ; error at x5: x5 is a register
.endfor
.for 3, 0, 4                ; error at 3: expected a name
.endfor
.for k, 0, k                ; error: k is not defined
        marks outside       ; error at outside: would lead into a loop
.entry cube                 ; error: .entry cannot be inside a loop ; error: needs the other .entry
.break 2                    ; error: .break takes no operands
.endfor
.while "yes"                ; error at "yes": a condition cannot be a string
.endwhile
.if lens[r]                 ; error: a condition cannot be an address in lens
.endif
.if r > 0
.buffer xs, ub, f16[16]     ; error at .buffer: cannot be under the condition of line 51
.elif n
.in     x, f16[16]          ; error at .in: cannot be under the condition of line 53
.else
        owns_a_buffer       ; error: .buffer cannot be under
.require n > 1              ; error: .require cannot be under
.endif
        copy_gm_to_ub xs, x, 32
.for i, 0, 4
.if r                       ; error: .if has no .endif
.endfor
.while r                    ; error: .while has no .endwhile
.end
