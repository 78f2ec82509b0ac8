"""Record the microRTS replays that zoo:microrts-clone learnt from.

python benchmarks/microrts_replays.py replays
"""

import argparse

import sparring

# Mayari is the strongest script on 8x8, and light-rush wins by another build order.
PAIRS = (
    ("mayari", "mayari", 500),
    ("mayari", "worker-rush", 300),
    ("mayari", "light-rush", 40),
    ("mayari", "random-biased", 80),
    ("light-rush", "random-biased", 100),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    game = f'microrts:8x8,noise=0.03,record="{parser.parse_args().folder}"'
    for first, second, matches in PAIRS:
        result = sparring.evaluate(
            game, f"bot:{first}", f"bot:{second}", matches=matches, warn=False
        )
        print(f"{first} against {second}: {result.wins}-{result.draws}-{result.losses}")


if __name__ == "__main__":
    main()
