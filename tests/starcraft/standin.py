"""A stand-in for the game's program: its protocol, over a toy world of a few Terran units.

pysc2's own launcher, controller and environment talk to it, so that their checks apply to every
call. Its rules are ours, and show nothing about how the real game answers.
"""

import sys

from s2clientprotocol import common_pb2, raw_pb2
from s2clientprotocol import sc2api_pb2 as api

BUILD, WIDTH, HEIGHT = 75689, 64, 56
CENTRE, DEPOT, REFINERY, SCV, MINERALS, GEYSER = 18, 19, 20, 45, 341, 342
ATTACK, MOVE, GATHER, BUILD_DEPOT, BUILD_REFINERY, TRAIN_SCV = 23, 16, 295, 319, 320, 524
ABILITIES = {SCV: [ATTACK, MOVE, GATHER, BUILD_DEPOT, BUILD_REFINERY], CENTRE: [TRAIN_SCV]}
PRODUCTS = {BUILD_DEPOT: DEPOT, BUILD_REFINERY: REFINERY, TRAIN_SCV: SCV}
TAG = 2**32  # The real ones are as large, and fit neither int32 nor float32.
WORKERS, BASE, FIELD, GAS, ENEMY = [TAG + n for n in range(4)], *range(TAG + 4, TAG + 8)


def command(ability, tags, *, unit=None, at=None, queued=False):
    order = raw_pb2.ActionRawUnitCommand(ability_id=ability, unit_tags=tags, queue_command=queued)
    if unit:
        order.target_unit_tag = unit
    elif at:
        order.target_world_space_pos.x, order.target_world_space_pos.y = at
    return raw_pb2.ActionRaw(unit_command=order)


# What the player does in every replay.
RECORDED = (
    (5, command(TRAIN_SCV, [BASE])),
    (5, command(BUILD_DEPOT, WORKERS[:1], at=(20.0, 30.0), queued=True)),
    (40, command(TRAIN_SCV, WORKERS[:1])),  # No worker can.
    (200, command(BUILD_REFINERY, WORKERS[1:2], unit=GAS)),
    (260, command(ATTACK, WORKERS, unit=ENEMY)),
)


class StandIn:
    length = 300  # Game loops until `winner` has won.
    winner = 1  # 0 for a tie.
    answers_in_replays = True

    def __init__(self):
        self.status, self.hosting, self.closed = api.launched, False, False
        self.requests, self.commands = [], []

    def answer(self, data):
        request = api.Request.FromString(data)
        self.requests.append(request)
        name = request.WhichOneof("request")
        response = api.Response(id=request.id)
        getattr(response, name).SetInParent()
        if name == "query" and self.status == api.in_replay and not self.answers_in_replays:
            response.error.append("Not supported in replays")
        elif handler := getattr(self, f"on_{name}", None):
            handler(getattr(request, name), getattr(response, name))
        response.status = self.status
        return response.SerializeToString()

    def asked(self, name):
        return [getattr(r, name) for r in self.requests if r.WhichOneof("request") == name]

    def on_create_game(self, request, response):
        self.status, self.hosting = api.init_game, True

    def on_join_game(self, request, response):
        self.begin(api.in_game, 1 if self.hosting else 2, request.race, ())

    def on_leave_game(self, request, response):
        self.status = api.launched

    def on_replay_info(self, request, response):
        response.game_duration_loops = self.length
        for player in (1, 2):
            entry = response.player_info.add()
            entry.player_info.player_id = player
            entry.player_result.result = self.result(player)

    def on_start_replay(self, request, response):
        self.begin(api.in_replay, request.observed_player_id, common_pb2.Terran, RECORDED)

    def on_save_replay(self, request, response):
        response.data = f"a replay of {self.loop} loops".encode()

    def on_game_info(self, request, response):
        start = response.start_raw
        start.map_size.x, start.map_size.y = WIDTH, HEIGHT
        start.playable_area.p1.x, start.playable_area.p1.y = WIDTH, HEIGHT
        actual = common_pb2.Terran if self.race == common_pb2.Random else self.race
        for player in (1, 2):
            entry = response.player_info.add(player_id=player, race_requested=self.race)
            if player == self.player:
                entry.race_actual = actual

    def on_query(self, request, response):
        kinds = {unit.tag: unit.unit_type for unit in self.units if unit.alliance == raw_pb2.Self}
        for asked in request.abilities:
            answer = response.abilities.add(unit_tag=asked.unit_tag)
            for ability in ABILITIES.get(kinds[asked.unit_tag], ()):
                answer.abilities.add(ability_id=ability)

    def on_action(self, request, response):
        for action in request.actions:
            self.obey(action.action_raw)

    def on_step(self, request, response):
        until = min(self.loop + request.count, self.length)
        for loop, raw in self.script:
            if self.loop <= loop < until:
                self.done.append(api.Action(action_raw=raw, game_loop=loop))
                self.obey(raw)
        self.loop = until

    def on_observation(self, request, response):
        seen = response.observation
        seen.game_loop, seen.player_common.player_id = self.loop, self.player
        seen.player_common.food_used = sum(unit.unit_type == SCV for unit in self.units) - 1
        seen.score.score = 1000 + self.loop
        seen.score.score_details.collected_minerals = self.loop * self.player
        seen.raw_data.units.extend(self.units)
        response.actions.extend(self.done)
        self.done = []
        if self.loop >= self.length:
            self.status = api.ended
            for player in (1, 2):
                response.player_result.add(player_id=player, result=self.result(player))

    def result(self, player):
        return {0: api.Tie, player: api.Victory}.get(self.winner, api.Defeat)

    def begin(self, status, player, race, script):
        self.status, self.player, self.race, self.script = status, player, race, script
        self.loop, self.units, self.done = 0, [], []
        for kind in (SCV, SCV, SCV, SCV, CENTRE):
            self.add(kind, raw_pb2.Self)
        self.add(MINERALS, raw_pb2.Neutral)
        self.add(GEYSER, raw_pb2.Neutral)
        self.add(SCV, raw_pb2.Enemy)

    def add(self, kind, alliance):
        count = len(self.units)
        place = common_pb2.Point(x=10 + count % 40, y=12)
        self.units.append(
            raw_pb2.Unit(tag=TAG + count, unit_type=kind, alliance=alliance, pos=place, radius=1)
        )

    def obey(self, raw):
        order = raw.unit_command
        self.commands.append((self.loop, order))
        kinds = {unit.unit_type for unit in self.units if unit.tag in order.unit_tags}
        able = any(order.ability_id in ABILITIES.get(kind, ()) for kind in kinds)
        if able and order.ability_id in PRODUCTS:
            self.add(PRODUCTS[order.ability_id], raw_pb2.Self)


def install(folder):
    """Lay out an installation whose program is this file."""
    program = folder / "Versions" / f"Base{BUILD}" / "SC2_x64"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" "$@"\n')
    program.chmod(0o755)
    for name in ("Melee/Simple64", "mini_games/MoveToBeacon"):
        (path := folder / "Maps" / f"{name}.SC2Map").parent.mkdir(parents=True)
        path.write_bytes(name.encode())
    return folder


def serve(host, port):
    from websockets.sync.server import serve

    def talk(socket):
        game = StandIn()
        while data := socket.recv(decode=False):  # pysc2 sends its bytes in text frames.
            if api.Request.FromString(data).HasField("quit"):
                return
            socket.send(game.answer(data))

    assert host == "127.0.0.1"
    print("Listening on", host, flush=True)  # The real game chatters too.
    with serve(talk, host, port) as server:
        server.serve_forever()


if __name__ == "__main__":
    serve(sys.argv[sys.argv.index("-listen") + 1], int(sys.argv[sys.argv.index("-port") + 1]))
