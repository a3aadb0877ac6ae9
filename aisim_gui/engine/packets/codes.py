"""The numbers that the router loop's modules share. Each one's `.pxd` file gives its own copies a C type."""

from aisim_gui.engine.packets.tables import StepRule

NEVER = 2**62
# A flit is its packet's number, shifted left to make room for these flags.
# FIRST begins a message whose stalls are recorded, and LAST ends any message.
HEAD, TAIL, FIRST, LAST, EJECTS, FLAG_BITS = 1, 2, 4, 8, 16, 5
CREDIT = -1  # in place of a flit
FREE, SOURCE = -1, -2  # the owners of an output VC, other than an input VC
# The columns of `RouteSteps.rows`.
STEP_PORT, STEP_RULE, STEP_NEXT, STEP_ALTERNATIVE, STEP_WIDTH = 0, 1, 2, 3, 4
COIN, NEEDS_ROOM, ESCAPE = (int(rule) << 16 for rule in (StepRule.COIN, StepRule.NEEDS_ROOM, StepRule.ESCAPE))
# The columns of a record in `Stalls`. The first four count cycles, and are the kinds of stall.
SOURCE_QUEUE, VC, SWITCH, CREDIT_WAIT, BLAMED, OUT_VC, GRANTED_AT, LEFT_AT, HELD = range(9)
