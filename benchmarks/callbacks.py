"""What a callback that does nothing costs on EvoMan. It fails above 2%.

python benchmarks/callbacks.py
"""

import statistics
import sys

from timing import steps_per_second

GAME, STEPS, ROUNDS = "evoman:2,start=random", 600_000, 15

if __name__ == "__main__":
    steps_per_second(GAME, STEPS)
    costs = []
    for number in range(ROUNDS):
        callbacks = {"without": None, "with": lambda run: None}
        order = list(callbacks)[:: 1 if number % 2 else -1]
        rates = {key: steps_per_second(GAME, STEPS, callback=callbacks[key]) for key in order}
        costs.append(rates["without"] / rates["with"] - 1)
    low, middle, high = statistics.quantiles(costs)
    print(f"A callback costs {middle:+.1%} of the CPU time; quartiles {low:+.1%} and {high:+.1%}.")
    sys.exit(middle > 0.02)
