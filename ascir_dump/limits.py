"""What is refused on load. Each is far above real use; below them, work grows with the size of the file."""

FILE_BYTES = 64 * 2**20
EXPR_LENGTH = 20_000
EXPR_DEPTH = 100
NUMBER_DIGITS = 30
EXPONENT = 64
AXES = 4096
RANK = 100
AXIS_TREE_DEPTH = 64
AXIS_TREE_ROWS = 20_000
OUTPUTS = 4096
RUN_ELEMENTS = 2**28
RUN_CALLS = 5_000_000
SCRIPT_STEPS_PER_CHARACTER = 20
