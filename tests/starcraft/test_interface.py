"""Features and commands, on real observations and against pysc2's own converter."""

import hashlib
import math

import numpy as np
import pytest
from pysc2_evolved.lib import actions, features
from s2clientprotocol import query_pb2, raw_pb2
from starcraft import recorded, standin
from support import shared

from sparring.games.starcraft import catalogue
from sparring.games.starcraft.catalogue import COMMANDS, UNITS, VOCABULARY
from sparring.games.starcraft.controls import FIRST_PICK, QUEUE, TYPE, Controls
from sparring.games.starcraft.describe import draw
from sparring.games.starcraft.features import encode, make_space
from sparring.games.starcraft.frame import Frame, by_side, positions
from sparring.games.starcraft.match import Seat
from sparring.games.starcraft.replays import read_replay
from sparring.games.starcraft.terrain import Terrain
from sparring.networks import Architecture, make_network, sampling
from sparring.players.agent import Agent

CONTROLS = Controls(rows=256, picks=16, delay=0)
SPACE = make_space(CONTROLS)
NAMES = [command.name for command in COMMANDS]


def look(info, response, controls=CONTROLS, query=None):
    return Frame.of(response.observation, Terrain(info), controls.rows, query)


def blocks(frame):
    flat = encode(frame, CONTROLS, np.zeros(VOCABULARY.size), (1, 2), None)
    assert (flat.shape, flat.dtype) == (SPACE.shape, np.float32)
    pieces = np.split(flat, np.cumsum([math.prod(shape) for _, shape in SPACE.blocks])[:-1])
    return {name: x.reshape(shape) for (name, shape), x in zip(SPACE.blocks, pieces, strict=True)}


def by_kind(response):
    """Return a query that answers as the stand-in does, about a real observation's units."""
    kinds = {unit.tag: unit.unit_type for unit in response.observation.raw_data.units}

    def query(request):
        answer = query_pb2.ResponseQuery()
        for asked in request.abilities:
            entry = answer.abilities.add(unit_tag=asked.unit_tag)
            for ability in standin.ABILITIES[kinds[asked.unit_tag]]:
                entry.abilities.add(ability_id=ability)
        return answer

    return query


def test_the_real_opening_is_seen_as_it_is():
    frame = look(*recorded.opening())
    seen = blocks(frame)

    assert seen["units"][:, :3].sum(axis=0).tolist() == [179, 13, 0]  # Present, own, enemy.
    kinds = [list(UNITS.values())[int(kind) - 1] for kind in seen["units.kind"][:13]]
    assert sorted(kinds) == ["CommandCenter", *["SCV"] * 12]
    # 50 minerals, no gas, supply 12 of 15.
    np.testing.assert_allclose(seen["scalars"][4:8] ** 2 * (1000, 1000, 200, 200), (50, 0, 12, 15))
    assert ((seen["map"][7:10] ** 2).sum(axis=(1, 2)) * 4).round().tolist() == [13, 0, 166]
    assert draw(frame).shape == (512, 512, 3)


@pytest.mark.parametrize("build", ["new", "old"])
def test_the_map_lies_under_the_units_in_both_of_the_games_formats(build):
    info, response = recorded.opening() if build == "new" else recorded.match()
    frame = look(info, response if build == "new" else response[0][0])
    planes = blocks(frame)["map"].reshape(11, -1)
    own = frame.terrain.locate(positions(by_side(frame.units)[0]))[0]
    enemy_start = planes[4].argmax()

    assert (planes[5, own] == 1).all() and planes[5, enemy_start] == 0  # What is in sight.
    assert planes[3, enemy_start] > 0.9 and planes[3, 0] == 0  # Where one can build.
    assert planes[2, planes[3] == 1].mean() > 0.9 and planes[2, 0] == 0  # And walk.


def test_every_type_of_action_is_the_command_that_pysc2s_converter_makes_of_it():
    info, response = recorded.match()[0], recorded.match()[1][0][-1]
    frame = look(info, response)
    # pysc2 places a command to a hundredth of a tile here, and takes our tags as they are.
    side = 100 * max(info.start_raw.map_size.x, info.start_raw.map_size.y)
    interface = features.AgentInterfaceFormat(
        use_raw_units=True, use_raw_actions=True, raw_resolution=side
    )
    converter = features.Features(interface, info.start_raw.map_size)
    theirs = converter.transform_obs(response)
    tags = theirs.raw_units[:, features.FeatureUnit.tag].tolist()
    assert frame.possible.all() and CONTROLS.command(frame, CONTROLS.idle(frame)) is None

    for kind in range(1, len(COMMANDS)):
        action = CONTROLS.idle(frame)
        action[TYPE], action[QUEUE] = kind, SPACE.used(np.array([[kind]]))[0, QUEUE].item() * 1
        action[FIRST_PICK : CONTROLS.target] = [2, 7] + [CONTROLS.rows] * 14
        if CONTROLS.target in SPACE.arguments[kind]:
            action[CONTROLS.target] = int(frame.targets[kind].argmax())
        if CONTROLS.target + 1 in SPACE.arguments[kind]:
            action[CONTROLS.target + 1 :] = kind, kind % 64

        ours = CONTROLS.command(frame, action)
        call = converter.reverse_raw_action(ours, theirs)
        again = converter.transform_action(response.observation, call)

        assert call.function == COMMANDS[kind].id
        picked = call.arguments[[arg.name for arg in COMMANDS[kind].args].index("unit_tags")]
        assert [tags[row] for row in picked] == [frame.units[2].tag, frame.units[7].tag]
        assert CONTROLS.action(frame, ours.action_raw) == action
        assert CONTROLS.action(frame, again.action_raw) == action


def test_every_raw_function_of_pysc2_but_the_camera_has_a_type():
    have = {(command.ability_id, command.function_type) for command in COMMANDS}
    wanted = {(f.general_id or f.ability_id, f.function_type) for f in actions.RAW_FUNCTIONS}

    assert wanted - have == {(0, actions.raw_move_camera)}


def test_peoples_real_commands_become_actions_and_the_same_commands_again():
    info, views = recorded.match()
    given = kept = 0
    for response in (response for view in views for response in view):
        frame = look(info, response)
        for raw in (
            a.action_raw for a in response.actions if a.action_raw.HasField("unit_command")
        ):
            given += 1
            if (action := CONTROLS.action(frame, raw)) is None:
                continue  # Such as to a unit that has died since: these were seen up to 2 s later.
            kept += 1
            assert sampling.chosen(
                CONTROLS.legal(frame)[None], np.array([action]), SPACE.actions
            ).all()
            real, ours = raw.unit_command, CONTROLS.command(frame, action).action_raw.unit_command
            assert ours.ability_id == catalogue.GENERAL[real.ability_id]
            assert set(ours.unit_tags) <= set(real.unit_tags)
            assert (ours.target_unit_tag, ours.queue_command) == (
                real.target_unit_tag,
                real.queue_command,
            )
            aims = [(o.target_world_space_pos.x, o.target_world_space_pos.y) for o in (ours, real)]
            assert math.dist(*aims) < 0.5
    assert (given, kept) == (104, 103)


def test_masks_follow_what_the_game_says_each_unit_can_do():
    info, response = recorded.opening()
    frame = look(info, response, query=by_kind(response))
    names = np.array([UNITS[unit.unit_type] for unit in frame.units])

    assert {NAMES[kind] for kind in np.flatnonzero(frame.possible)} == {
        *("no_op", "Attack_pt", "Attack_unit", "Move_pt", "Move_unit", "Harvest_Gather_unit"),
        *("Build_SupplyDepot_pt", "Build_Refinery_pt", "Train_SCV_quick"),
    }
    assert names[frame.actors[NAMES.index("Train_SCV_quick")]].tolist() == ["CommandCenter"]
    assert set(names[frame.targets[NAMES.index("Build_Refinery_pt")]]) == {"VespeneGeyser"}
    gathered = set(names[frame.targets[NAMES.index("Harvest_Gather_unit")]])
    assert gathered == {"MineralField", "MineralField750"}


def test_a_network_only_draws_commands_that_can_be_carried_out():
    info, response = recorded.opening()
    frame, rows = look(info, response, query=by_kind(response)), 64
    agent = Agent([make_network(SPACE, Architecture(network="rts", attention_layers=0))], info={})
    agent.seed(0)
    seen = np.concatenate([block.ravel() for block in blocks(frame).values()])

    drawn, _ = agent.predict(np.tile(seen, (rows, 1)), CONTROLS.legal(frame))

    assert len(set(drawn[:, TYPE])) == 9
    for action in drawn[drawn[:, TYPE] > 0].tolist():
        picks = [row for row in action[FIRST_PICK : CONTROLS.target] if row < CONTROLS.rows]
        tags = CONTROLS.command(frame, action).action_raw.unit_command.unit_tags
        assert list(tags) == [frame.units[row].tag for row in picks]


def test_too_many_units_cost_the_far_and_neutral_ones_first():
    info, views = recorded.match()
    own, enemy, neutral = by_side(views[0][-1].observation.raw_data.units)

    kept = by_side(look(info, views[0][-1]).units)

    assert list(map(len, kept)) == [len(own), len(enemy), 256 - len(own) - len(enemy)]
    assert {unit.tag for unit in neutral if unit.display_type == raw_pb2.Visible} <= {
        unit.tag for unit in kept[2]
    }


def test_a_whole_real_match_is_encoded_and_counted():
    info, views = recorded.match()
    seat = Seat(info, views[0][0].observation, CONTROLS)

    for response in views[0]:
        seat.observe(response.observation, None)
        seen = blocks(seat.frame)
        assert max(np.abs(seen[name]).max() for name in ("scalars", "units", "map")) < 4
        assert seen["units.kind"][: len(seat.frame.units)].all()  # No unit is unknown.

    assert seat.race == "Terran"
    opening = [item.name for item in seat.builds.order[1:6]]
    assert opening == ["Barracks", "Barracks", "Refinery", "Refinery", "Reaper"]
    assert seat.builds.upgrades[:2] == ["BansheeCloak", "Stimpack"]
    assert seat.builds.units["OrbitalCommand"] == 3


def test_what_real_replays_built_has_a_feature():
    for name in ("tvz_odyssey", "pvp_kairos_junction"):
        for side in read_replay(shared("starcraft", f"{name}.SC2Replay")).players:
            assert {*side.units, *side.upgrades} <= VOCABULARY.columns.keys()


def test_pysc2s_tables_are_those_that_this_feature_version_numbers():
    tables = repr((NAMES, UNITS, catalogue.UPGRADES, VOCABULARY.units)).encode()

    assert (SPACE.features, hashlib.sha256(tables).hexdigest()[:12]) == (
        "starcraft/1",
        "be1016889c4d",
    )
