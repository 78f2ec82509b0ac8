"""Course controllers: their files, and the population call."""

import json

import numpy as np
import pytest

import sparring
from sparring.games.evoman import estimate
from sparring.games.evoman.controller import decide
from sparring.games.evoman.course import read_weights

WEIGHTS = np.random.default_rng(0).uniform(-1, 1, 265)
WORDS = [repr(weight) for weight in WEIGHTS.tolist()]
COMMAS = [word.replace(".", ",") for word in WORDS]


def reference(weights, sensors):
    """The controller as the course describes it, in NumPy."""
    sensors = sensors.astype(np.float64)
    low, high = sensors.min(axis=1, keepdims=True), sensors.max(axis=1, keepdims=True)
    layer, hidden = (sensors - low) / (high - low), (len(weights) - 5) // 26
    for units in [5] if len(weights) == 105 else [hidden, 5]:
        own, weights = np.split(weights, [units * (1 + layer.shape[1])])
        with np.errstate(over="ignore"):
            layer = 1 / (1 + np.exp(-(layer @ own[units:].reshape(-1, units) + own[:units])))
    return layer > 0.5


def saved(tmp_path, weights, name="best.txt"):
    np.savetxt(tmp_path / name, weights)
    return f"course:{tmp_path / name}"


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(f"{weight:.18e}" for weight in WEIGHTS) + "\n",
        "\ufeff" + "\r\n".join(WORDS) + "\r\n\r\n",
        "# enemy 2, generation 30\n" + "  # a weight\n".join(WORDS),
        " ".join(WORDS),
        "\t".join(COMMAS),
        ",".join(WORDS),
        "\n".join(COMMAS),
        "sep=;\n" + ";".join(COMMAS),
        ",".join(f'"{word}"' for word in COMMAS),
        "Best of run 3\n\nweight\n" + "\n".join(WORDS),
        ",".join(f"w{i}" for i in range(265)) + "\n" + ",".join(WORDS),
        "name;value\n" + "\n".join(f"w{i};{word}" for i, word in enumerate(COMMAS)),
        ",0\n" + "\n".join(f"{i},{word}" for i, word in enumerate(WORDS)),
        ",".join(map(str, range(265))) + "\n" + ",".join(WORDS),
        "\n".join(WORDS).replace("-", "\u2212"),
        "\n".join(f"({word[1:]})" if word[0] == "-" else word for word in WORDS),
        json.dumps(WEIGHTS.tolist(), indent=2),
        "weights = " + repr(list(WEIGHTS)),
        np.array2string(WEIGHTS, floatmode="unique"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_weight_files_as_people_save_them(tmp_path, text):
    (tmp_path / "best.txt").write_bytes(text.encode())
    np.testing.assert_array_equal(read_weights(str(tmp_path / "best.txt")), WEIGHTS)


def test_numpys_own_format(tmp_path):
    np.save(tmp_path / "best.npy", WEIGHTS[None])
    np.testing.assert_array_equal(read_weights(str(tmp_path / "best.npy")), WEIGHTS)
    np.save(tmp_path / "best.npy", np.array([{"weights": WEIGHTS}]))
    with pytest.raises(sparring.InputError, match="not a NumPy array of numbers"):
        read_weights(str(tmp_path / "best.npy"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (WORDS[:264], "has 264 numbers.*265"),
        (WORDS * 2, "has 530 numbers"),
        ([], "has 0 numbers"),
        ([*WORDS[:9], "nan", *WORDS[10:]], "index 9 .* is nan"),
        ([*WORDS[:9], "0.3o", *WORDS[10:]], "line 10: '0.3o' is not a number"),
    ],
)
def test_bad_weight_files(tmp_path, words, message):
    (tmp_path / "best.txt").write_text("\n".join(words))
    with pytest.raises(sparring.InputError, match=message):
        sparring.evaluate("evoman:2", f"course:{tmp_path / 'best.txt'}")


def test_a_controller_is_refused_where_it_cannot_play(tmp_path):
    player = saved(tmp_path, WEIGHTS)
    with pytest.raises(sparring.InputError, match="cannot play rps"):
        sparring.evaluate("rps", player)
    with pytest.raises(sparring.InputError, match="cannot control BubbleMan"):
        sparring.evaluate("evoman:7,enemy_mode=controlled", player, seat=1)


@pytest.mark.parametrize("length", [105, 31, 265, 525])
def test_both_seats_press_what_the_network_says(tmp_path, length):
    weights = np.random.default_rng(length).normal(0, 3, length)
    player = saved(tmp_path, weights)
    own, enemy = sparring.rollout("evoman:3,enemy_mode=controlled", player, player).decisions
    np.testing.assert_array_equal(own.actions, reference(weights, own.observations))
    np.testing.assert_array_equal(
        enemy.actions[:, :4], reference(weights, enemy.observations)[:, :4]
    )
    assert not enemy.actions[:, 4:].any()


def test_repeating_one_fight_does_not_pass_for_a_sample(tmp_path):
    result = sparring.evaluate("evoman:2", saved(tmp_path, WEIGHTS), matches=100, warn=False)
    assert result.distinct == 1
    assert "copies" in result.warnings[0]


@pytest.mark.parametrize(
    ("length", "scale"), [(265, 1), (105, 1), (525, 30), (265, 1e-7), (31, 1e40)]
)
def test_the_population_call_agrees_with_course_players(tmp_path, length, scale):
    population = scale * np.random.default_rng(1).uniform(-1, 1, (3, length))
    options = {"edition": "classic", "start": "random", "level": 1}
    scores = sparring.evoman_fitness(population, seed=4, **options)

    game = "evoman:all," + ",".join(f"{key}={value}" for key, value in options.items())
    for individual, weights in enumerate(population):
        result = sparring.evaluate(game, saved(tmp_path, weights), matches=8, seed=4, warn=False)
        names = ("player_life", "enemy_life", "frames", "gain", "fitness")
        own = np.column_stack([getattr(scores, name)[individual] for name in names])
        np.testing.assert_array_equal(own, result.results.stats[:, :5])


@pytest.mark.parametrize("length", [105, 265, 525])
def test_the_quick_estimate_is_never_wrong_beside_a_tie(length):
    random = np.random.default_rng(length)
    sensors = sparring.rollout("evoman:3", "random").decisions[0].observations[:40, :20]
    sure = 0
    for row in np.round(np.sign(sensors) * (16 * sensors) ** 2):
        weights = random.uniform(-1, 1, length)
        bias = 0 if length == 105 else 21 * (length // 26)  # The first output's.
        low, high = -50.0, 50.0
        for _ in range(50):
            weights[bias] = (low + high) / 2
            low, high = (
                (low, weights[bias]) if decide(weights, row[None])[0, 0] else (weights[bias], high)
            )
        for nudge in (-1e-1, -1e-3, -1e-5, -1e-9, 1e-9, 1e-5, 1e-3, 1e-1):
            weights[bias] = high + nudge
            blocks, biases, margins = estimate.pack_weights(weights[None])
            bits = estimate.estimate(blocks[0].view(np.recarray), biases[0], margins[0], row)
            assert bits in (
                estimate.UNCERTAIN,
                reference(weights, row[None])[0] @ 2 ** np.arange(5),
            )
            sure += bits != estimate.UNCERTAIN
    assert sure >= 70


def test_an_individuals_scores_do_not_depend_on_the_others():
    population = np.random.default_rng(2).uniform(-1, 1, (600, 265))  # More than one step's worth.
    together = sparring.evoman_fitness(population, [2, "metalman"], edition="classic")
    alone = sparring.evoman_fitness(population[-1], [2, 5], edition="classic")
    assert together.fitness.shape == (600, 2)
    np.testing.assert_array_equal(together.fitness[-1:], alone.fitness)


@pytest.mark.parametrize(
    ("population", "enemies", "message"),
    [
        (np.zeros((4, 264)), [1], "264 numbers"),
        ([[0.0] * 265, [0.0] * 105], [1], "same length"),
        (np.where(np.arange(530).reshape(2, 265) == 270, np.nan, 0), [1], "5 of individual 1"),
        (np.zeros((1, 265)), [0], "Unknown EvoMan enemy"),
        (np.zeros((1, 265)), [], "No enemies"),
    ],
)
def test_bad_populations(population, enemies, message):
    with pytest.raises(sparring.InputError, match=message):
        sparring.evoman_fitness(population, enemies)
