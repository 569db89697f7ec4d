"""How much the assembler takes on. The limits are far above real use; the manual lists them."""

MAX_SOURCE_BYTES = 16 << 20  # all files together
MAX_LINES = 500_000  # of one file
MAX_STATEMENTS = 500_000  # as written, and again after expansion
TOKENS_PER_STATEMENT = 8  # a longer statement counts as several
MAX_STATEMENT_TOKENS = 1 << 18
MAX_TOKEN_LENGTH = 4096
MAX_KERNELS = 1000
MAX_INCLUDE_DEPTH = 32
MAX_MACRO_DEPTH = 64
MAX_NESTING_DEPTH = 64
MAX_PARAMETERS = 64
MAX_REPEAT = 100_000
MAX_EXPRESSION_DEPTH = 150  # counting the constants and macro arguments that it goes through
MAX_CONST_ELEMENTS = 1 << 16
MAX_ERRORS = 1000
