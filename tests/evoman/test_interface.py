"""`sparring.evoman`, used as the course's scripts use the original."""

import copy
import gzip
import pickle
import subprocess
import sys
from pathlib import Path

import neat
import numpy as np
import pytest
import support

import sparring
from sparring.evoman import Controller, Environment
from sparring.games.evoman import options
from sparring.games.evoman.rules import frame
from sparring.storage import tensors

KEPT = sorted((Path(__file__).parent / "traces").glob("*.npz"))
WEIGHTS = np.random.default_rng(0).uniform(-1, 1, (6, 265))


class Standard(Controller):
    def set(self, weights, n_inputs):
        self.layers = weights[10:210].reshape(n_inputs, 10), weights[215:].reshape(10, 5)

    def control(self, sensors, weights):
        x = (sensors - sensors.min()) / (sensors.max() - sensors.min())
        x = 1 / (1 + np.exp(-(x @ self.layers[0] + weights[:10])))
        x = 1 / (1 + np.exp(-(x @ self.layers[1] + weights[210:215])))
        return [1 if output > 0.5 else 0 for output in x]


class Replay:
    """An older controller, without `set` or a base. It keeps what it was shown."""

    def __init__(self):
        self.seen = []

    def control(self, sensors, actions):
        self.seen.append(sensors)
        return actions[len(self.seen) - 1]


class Individual(list):
    pass


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["kept", "shared"])
def traces(request):
    kept = request.param == "kept"
    paths = KEPT if kept else sorted(support.shared("evoman", "traces").glob("*.npz"))
    return [{"name": path.stem, **np.load(path)} for path in paths]


def standard(**keywords):
    return Environment(player_controller=Standard(), logs="off", **keywords)


def play_as_recorded(trace, player, pcont, enemy=None):
    """Play with the trace's draws in place of the game's."""

    class Recorded(Environment):
        def _opening(self, enemy):
            fights = super()._opening(enemy)
            if trace["start_x"] >= 0:
                fights["enemy"]["x"] = trace["start_x"]
            return fights

    def next_volley(controller):
        control = controller.control

        def with_volley(sensors, solution):
            if (done := env._fights["volleys"][0]) < len(trace["volley_sizes"]):
                env._fights["volley"] = trace["volley_sizes"][done]
            return control(sensors, solution)

        controller.control = with_volley

    env = Recorded(
        enemies=[trace["enemy"]],
        edition=trace["edition"].item(),
        level=trace["level"],
        contacthurt=trace["contact_hurts"].item(),
        enemymode="ai" if enemy else "static",
        player_controller=player,
        enemy_controller=enemy,
        logs="off",
    )
    if len(trace["volley_sizes"]):
        next_volley(enemy or player)
        np.random.seed(seed_for_first_volley(trace["volley_sizes"][0]))
    fitness, *rest = env.play(pcont, trace.get("enemy_actions"))
    ends = [trace["player_life"][-1], trace["enemy_life"][-1], len(trace["actions"])]
    assert rest == ends, trace["name"]
    assert fitness == pytest.approx(trace["fitness"], abs=1e-12, rel=0), trace["name"]


def seed_for_first_volley(size):
    for seed in range(100):
        np.random.seed(seed)
        fights = options.new_fights((5,), options.Options.of(edition="classic"))
        frame.begin(fights, np.random.randint(2**63, dtype=np.uint64), np.empty(20, np.float32))
        if fights["volley"][0] == size:
            return seed


def test_the_standard_controller_in_numpy_gives_the_recorded_outcomes(traces):
    evolved = [trace for trace in traces if "weights" in trace]
    assert evolved
    for trace in evolved:
        play_as_recorded(trace, Standard(), trace["weights"])


def test_both_controllers_get_the_recorded_sensors(traces):
    for trace in traces:
        player, enemy = Replay(), Replay() if trace["enemy_mode"] == "controlled" else None
        play_as_recorded(trace, player, trace["actions"][trace["acted"]], enemy)
        assert player.seen[0].dtype == np.float64
        np.testing.assert_array_equal(player.seen, trace["sensors"][trace["acted"]], trace["name"])
        if enemy:
            np.testing.assert_array_equal(enemy.seen, trace["enemy_sensors"], trace["name"])


@pytest.mark.parametrize("options", [{}, {"edition": "classic", "start": "random", "seed": 3}])
def test_evoman_fitness_scores_a_controller_as_it_does_its_weights(options):
    compiled = sparring.evoman_fitness(WEIGHTS, **options)
    scripted = sparring.evoman_fitness(iter(WEIGHTS), controller=Standard(), **options)
    np.testing.assert_equal(vars(scripted), vars(compiled))


def test_multiple_mode_consolidates_each_of_the_four():
    scores = sparring.evoman_fitness(WEIGHTS[0], [1, 5, 8])
    columns = np.concatenate([scores.fitness, scores.player_life, scores.enemy_life, scores.frames])
    env = standard(enemies=[1, 5, 8])
    assert env.play(pcont=WEIGHTS[0]) == pytest.approx(columns[:, 0])
    env.update_parameter("multiplemode", "yes")
    assert env.play(pcont=WEIGHTS[0]) == pytest.approx(columns.mean(1) - columns.std(1))
    env.cons_multi = lambda values: values
    np.testing.assert_allclose(env.play(pcont=WEIGHTS[0]), columns)
    assert (env.enemyn, env.time, env.enemy.life) == (8, columns[3, 2], columns[2, 2])
    env.enemies = [3]
    with pytest.raises(sparring.InputError, match="two or more"):
        env.play(pcont=WEIGHTS[0])


def test_fitness_is_overridden_by_a_subclass_or_by_assignment():
    class Gain(Environment):
        def fitness_single(self):
            return self.get_playerlife() - self.enemy.life

    fitness, player, enemy, frames = Gain(player_controller=Standard()).play(WEIGHTS[1])
    assert fitness == player - enemy
    env = standard()
    env.fitness_single = lambda: -env.get_time()
    assert env.play(WEIGHTS[1])[0] == -frames


def test_numpys_seed_fixes_the_draws_and_a_fight_without_any_takes_none():
    def fights(env, seed):
        np.random.seed(seed)
        return [env.play(WEIGHTS[2]) for _ in range(12)], np.random.random()

    for env in (standard(randomini="yes", enemies=[2]), Environment(logs="off", enemymode="ai")):
        assert fights(env, 1) == fights(env, 1) != fights(env, 2)
        assert len(set(fights(env, 1)[0])) > 1
    assert fights(standard(), 1)[1] == np.random.RandomState(1).random()


def test_a_copy_has_its_own_fights():
    env = standard(enemies=[4])
    before = env.play(WEIGHTS[0])
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert twin.run_single(7, WEIGHTS[1], "None") == standard(enemies=[7]).play(WEIGHTS[1])
        assert (env.player.life, env.enemy.life, env.time) == before[1:]


SCRIPT = """
import multiprocessing, os, sys
import joblib, numpy as np
from sparring.evoman import Controller, Environment

class Linear(Controller):
    def control(self, sensors, weights):
        return (sensors @ weights.reshape(20, 5) > 0).astype(int)

def simulate(env, weights):
    return env.play(pcont=weights)[0]

if __name__ == "__main__":
    env = Environment(experiment_name="trial", enemies=[8], playermode="ai", level=2,
                      player_controller=Linear(), enemymode="static", speed="normal", visuals=False)
    env.state_to_log()
    if os.path.exists("trial/evoman_solstate"):
        env.load_state()
        population, fitness = env.solutions
    else:
        population = np.random.uniform(-1, 1, (4, 100))
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            fitness = pool.starmap(simulate, [(env, x) for x in population])
        env.update_solutions([population, fitness])
        env.save_state()
        sys.exit()
    again = joblib.Parallel(2)(joblib.delayed(simulate)(env, x) for x in population)
    assert again == fitness and len(set(fitness)) > 1
    print("the same")
"""


def test_a_script_uses_pools_and_goes_on_from_its_saved_state():
    Path("script.py").write_text(SCRIPT)
    for _ in range(2):
        printed = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert "the same" in printed
    assert Path("trial/evoman_logs.txt").read_text().count("Enemy 8: fitness") == 8


def test_logs_can_be_kept_off_the_disk_or_turned_off(capsys):
    Environment(savelogs="no").print_logs("shown")
    Environment(logs="off").play()
    assert capsys.readouterr().out == "shown\n" and not list(Path().iterdir())


def test_genomes_and_own_objects_come_back():
    kinds = (neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet)
    config = neat.Config(*kinds, neat.DefaultStagnation, support.ROOT / "examples/evoman_neat.ini")
    genome, own = next(iter(neat.Population(config).population.values())), Individual([1.5, 2])
    own.fitness = 3.0
    Environment(solutions={"neat": np.array([genome, None]), "own": own}).save_state()
    (env := Environment()).load_state()
    (found, _), mine = env.get_solutions().values()
    assert type(found) is neat.DefaultGenome and str(found) == str(genome)
    assert (type(mine), mine, mine.fitness) == (Individual, [1.5, 2], 3.0)


def test_what_cannot_be_saved_leaves_the_earlier_state():
    Environment(solutions=[1]).save_state()
    with pytest.raises(sparring.InputError, match="hold a function"):
        Environment(solutions=[lambda: 0]).save_state()
    with pytest.raises(sparring.InputError, match="hold a MaskedArray"):
        Environment(solutions=np.ma.array([1, 2], mask=[0, 1])).save_state()
    (env := Environment()).load_state()
    assert env.solutions == [1]


def test_loading_runs_no_code():
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    Path("test").mkdir()
    (path := Path("test/evoman_solstate")).write_bytes(
        pickled := gzip.compress(pickle.dumps(Trap()))
    )
    for use in (Environment().load_state, Environment().save_state):
        with pytest.raises(sparring.InputError, match="is a pickle"):
            use()
    assert path.read_bytes() == pickled and not Path("sprung").exists()
    layout = np.frombuffer(b'["object", ["dict", [], null], ["subprocess", "Popen"]]', np.uint8)
    path.write_bytes(tensors.pack("population", {}, {"layout": layout}))
    with pytest.raises(sparring.InputError, match="holds a Popen"):
        Environment().load_state()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"playermode": "human"}, "does not offer playermode='human'"),
        ({"inputscoded": "yes"}, "does not offer inputscoded"),
        ({"loadenemy": "no"}, "does not offer loadenemy"),
        ({"loadplayer": "no"}, "does not offer loadplayer"),
        ({"randomini": True}, "randomini is True; give 'no' or 'yes'"),
        ({"enemys": [2]}, "Did you mean enemies"),
        ({"enemies": [9]}, "enemy '9'"),
        ({"level": 4}, "level is 4"),
        ({"player_controller": Standard}, "not a class"),
    ],
)
def test_what_is_not_offered_is_refused_by_name(keywords, message):
    with pytest.raises(sparring.InputError, match=message):
        Environment(**keywords).play()
    env = Environment()
    with pytest.raises(sparring.InputError, match=message):
        env.update_parameter(*next(iter(keywords.items())))
        env.play()


def test_other_attributes_are_refused_by_name():
    env = Environment()
    assert not hasattr(env, "screen")
    with pytest.raises(sparring.InputError, match="no rect"):
        env.player.rect  # noqa: B018


@pytest.mark.parametrize("answer", [None, [1, 0], np.ones((1, 5)), np.ones((5, 2))])
def test_a_wrong_answer_is_refused(answer):
    with pytest.raises(sparring.InputError, match="Return at least 5 values"):
        Environment(player_controller=Replay()).play([answer])


def test_four_outputs_cannot_control_an_enemy_of_six_moves():
    env = Environment(enemies=[7], enemymode="ai", enemy_controller=Replay())
    with pytest.raises(sparring.InputError, match="at least 6 values"):
        env.play(econt=[[0] * 4])
