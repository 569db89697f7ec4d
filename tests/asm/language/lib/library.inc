.include "constants.inc"
.macro answer rd
    li rd, ANSWER
.endm
