"""The rules, grouped by when they act. Each module uses only those before it:

queries, health, stages, items, formes, conditions, field, leaving, entering, checks, aiming, power,
damage, status_moves, side_effects, reactions, hitting, using, residual, choices, turns.
"""
