.kernel k
loop:
loop:                       ; error: the label loop is already defined
    j lop                   ; error at lop: did you mean loop?
    j loop + 1              ; error: expected a label
    li x5, loop             ; error: loop is a label
x5: nop                     ; error: x5 is a register
1:  nop                     ; error: a label is a name
.end
.kernel other
    j loop                  ; error: there is no label loop
.end
