"""How much the text says, as the option `detail=` chooses."""

BRIEF, NORMAL, FULL = DETAILS = ("brief", "normal", "full")
