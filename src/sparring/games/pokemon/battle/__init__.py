"""A battle as one side knows it from the protocol, and the orders that this side may give."""
