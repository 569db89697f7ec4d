.kernel k
.if LATER                   ; error at LATER: LATER is not defined
.equ LATER, 1
.endif
    halt
.end
