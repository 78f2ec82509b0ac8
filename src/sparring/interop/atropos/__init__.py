"""Any game with a text view as an Atropos environment, over its HTTP protocol."""
