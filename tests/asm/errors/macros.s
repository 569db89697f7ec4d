.macro fill to, count=1
    vdup.f16 to, 0, repeat=count
.endm
.macro fill                 ; error: the macro fill is already defined
.endm
.macro pair a, a            ; error: the parameter a is already defined
.endm
.macro peek
    li hidden, 0
.endm
.macro hide
.reg hidden
    peek
.endm
.macro sync s, d
    set_flag s, d, 0
.endm
.macro scratch
.buffer tile, ub, f16[128]
.endm
.kernel k
    scratch
    scratch
    vdup.f16 tile, 0        ; error at tile: several expansions each declare their own
.reg m
    fill x5, 256            ; error: repeat is 256
    fill x5, 257            ; error: repeat is 257
    fill nowhere            ; error at nowhere: nowhere is not defined
    fill                    ; error: fill is missing to; write fill to, [count]
    fill x5, cont=1         ; error at cont: did you mean count?
    fill.f16 x5             ; error: takes no suffix
    fil x5                  ; error: did you mean fill?
    hide                    ; error: pass it as an argument
    sync m, fix             ; error: give the parameter another name
.rept 300, i
    fill x5, i              ; error: repeat is 256
.endr
.end
