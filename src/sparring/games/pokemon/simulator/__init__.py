"""Our own simulator of gen9randombattle, compiled by numba. Showdown is its referee."""
