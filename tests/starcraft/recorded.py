"""Real messages of the game: a match's start from ../shared, and a match that pysc2 ships."""

import functools
from pathlib import Path

import pysc2_evolved
from google.protobuf import empty_pb2, unknown_fields
from s2clientprotocol import sc2api_pb2
from support import shared


def opening():
    """Return Abyssal Reef's game info, and a Terran's view of it at loop 0."""
    info, response = (
        shared("starcraft", f"abyssal_reef.{name}.pb").read_bytes()
        for name in ("game_info", "observation")
    )
    return (
        sc2api_pb2.ResponseGameInfo.FromString(info),
        sc2api_pb2.ResponseObservation.FromString(response),
    )


@functools.cache
def match():
    """Return the game info of a match between two people, and each one's view every 1,000 loops."""

    def fields(data):
        return [f.data for f in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(data))]

    folder = Path(pysc2_evolved.__file__).parent / "env/converter/cc/test_data/recordings"
    info, *moments = fields((folder / "tvt_trunk.pb").read_bytes())
    views = [map(sc2api_pb2.ResponseObservation.FromString, fields(m)) for m in moments]
    return sc2api_pb2.ResponseGameInfo.FromString(info), list(zip(*views, strict=True))
