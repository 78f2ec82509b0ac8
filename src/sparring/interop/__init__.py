"""Our games and agents for other libraries."""
