; Flags between the pipes of one core.
;
; A buffer that one pipe fills and another reads needs a flag each way: "full" from the writer to
; the reader, and "free" back again. With one event id for each slot of the buffer:
;
;         prime_flags reader, writer          ; both slots start free
; .for ...
;         wait_flag   reader, writer, slot
;         ...fill the slot...
;         handoff     writer, reader, slot
;         ...read the slot...
;         set_flag    reader, writer, slot
;         next_slot   slot
; .endfor
;         drain_flags reader, writer          ; leave no flag up

; What `dst` does from here on waits for what `src` has been given so far.
.macro handoff src, dst, id=0
        set_flag  src, dst, id
        wait_flag src, dst, id
.endm

; Raises `count` flags, so that the first wait for each slot passes.
.macro prime_flags src, dst, count=2, first=0
.rept count, i
        set_flag  src, dst, first + i
.endr
.endm

; Takes down the flags that the last use of each slot left up.
.macro drain_flags src, dst, count=2, first=0
.rept count, i
        wait_flag src, dst, first + i
.endr
.endm

; Steps the register `slot` through 0, 1, ..., count - 1, 0, ...
.macro next_slot slot, count=2
.if count == 2
        xor     slot, slot, 1
.elif count > 2
        add     slot, slot, 1
        rem     slot, slot, count
.endif
.endm
