; scalar-cache.

; case: no dcci
; options: {"chip": "910b"}
again:  st.s32  i, pw                   ; finding: scalar-cache `dcci` before line 24
        add     pw, pw, 4
        add     i, i, 1
        blt     i, 40, again

; case: a coherent cache needs none
        st.s32  i, pw

; case: nor do the stack and UB
; options: {"chip": "910b"}
        st.s32  i, sp - 4
        st.s32  i, xs

; case: the dcci is for another line
; options: {"chip": "910b"}
        st.s32  i, pw
        st.s32  i, pw + 64              ; finding: scalar-cache is for another line
        dcci    pw + 63

; case: a store across two lines
; options: {"chip": "910b", "allow": ["card-limit"]}
        st.s32  i, pw + 62              ; finding: scalar-cache no dcci follows
        dcci    pw

; case: two blocks in one line
; options: {"chip": "910b", "blocks": 2}
; no edits
        getspr  i, block_idx
        madd    pw, i, 4, pw
        st.s32  i, pw                   ; finding: scalar-cache shares its 64-byte cache line
        dcci

; case: a line for each block
; options: {"chip": "910b", "blocks": 60}
        getspr  i, block_idx
        madd    pw, i, 64, pw
        st.s32  i, pw
        dcci

; case: the first dcci is ordered before the second store
; options: {"chip": "910b", "blocks": 2}
        getspr  i, block_idx
        bnez    i, meet
        st.s32  i, pw
        dcci
        handoff s, mte3
meet:   cross_set_flag mte3, all, 0
        cross_wait_flag 0
        beqz    i, done
        st.s32  i, pw + 4
        dcci
done:

; case: the signal does not wait for the dcci
; options: {"chip": "910b", "blocks": 2}
; no edits
        getspr  i, block_idx
        bnez    i, meet
        st.s32  i, pw
        handoff s, mte3
        dcci
meet:   cross_set_flag mte3, all, 0
        cross_wait_flag 0
        beqz    i, done
        st.s32  i, pw + 4               ; finding: scalar-cache shares its
        dcci
done:

; case: a copy writes a cached line
; options: {"chip": "910b"}
        ld.s32  i, pw
        copy_ub_to_gm pw + 32, xs, 32
        handoff mte3, s
        ld.s32  i, pw + 32              ; finding: scalar-cache can return an old value

; case: a copy writes the next line
; options: {"chip": "910b"}
        ld.s32  i, pw
        copy_ub_to_gm pw + 64, xs, 32
        handoff mte3, s
        ld.s32  i, pw + 32
        ld.s32  i, pw + 64

; case: another core writes a cached line
; options: {"chip": "910b", "blocks": 2}
        getspr  i, block_idx
        ld.s32  j, pw
        cross_set_flag mte3, all, 0
        cross_wait_flag 0
        bnez    i, meet
        st.s32  i, pw
        dcci
        handoff s, mte3
meet:   cross_set_flag mte3, all, 0
        cross_wait_flag 0
        ld.s32  j, pw                   ; finding: scalar-cache has been written since

; case: a copy reads a store before its dcci
; options: {"chip": "910b"}
        st.s32  i, pw                   ; finding: scalar-cache may still be in the scalar unit's cache
        handoff s, mte2
        copy_gm_to_ub xs, pw, 4
        dcci

; case: the dcci comes before the copy, though after the flag
; options: {"chip": "910b"}
        st.s32  i, pw
        handoff s, mte2
        dcci
        copy_gm_to_ub xs, pw, 4

; case: a copy reads other bytes of the line
; options: {"chip": "910b"}
        st.s32  i, pw
        handoff s, mte2
        copy_gm_to_ub xs, pw + 4, 4
        dcci

; case: a store is signalled to another core before its dcci
; options: {"chip": "910b", "blocks": 2}
        getspr  i, block_idx
        bnez    i, meet
        st.s32  i, pw                   ; finding: scalar-cache not for a dcci after it
        handoff s, mte3
meet:   cross_set_flag mte3, all, 0
        cross_wait_flag 0
        beqz    i, done
        copy_gm_to_ub xs, pw, 4
done:   dcci

; case: a loop whose copies read its stores needs the dcci inside it
; options: {"chip": "910b"}
again:  st.s32  i, pw                   ; finding: scalar-cache no dcci follows it
        handoff s, mte2
        copy_gm_to_ub xs, pw, 4
        pipe_barrier all
        add     i, i, 1
        blt     i, 3, again
