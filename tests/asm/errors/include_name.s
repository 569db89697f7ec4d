.include "a.inc" == this    ; error at this: this is not defined
.kernel k
    li x5, 1.5              ; error: must be an integer
.end
