.include "includes_itself.s"    ; error: includes itself
