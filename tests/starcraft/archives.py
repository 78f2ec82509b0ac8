"""Writes small replay files, for the kinds of replay that ../shared has no example of."""

import io
import json
import struct

from mpyq import MPQ_FILE_EXISTS, MPQ_FILE_SINGLE_UNIT, MPQArchive
from s2protocol.encoders import VersionedEncoder

from sparring.games.starcraft.replays import protocol

BORN, CHANGE, UPGRADE, BEGUN, SETUP = 1, 4, 5, 6, 9


def unit(loop, event, tag, kind, player=None):
    fields = {"m_unitTagIndex": tag, "m_unitTagRecycle": 1, "m_unitTypeName": kind}
    if player is not None:
        fields |= {"m_controlPlayerId": player, "m_upkeepPlayerId": player}
    return loop, event, fields


def upgrade(loop, name, player):
    return loop, UPGRADE, {"m_playerId": player, "m_upgradeTypeName": name, "m_count": 1}


def setup(player, slot, kind=1):
    return 0, SETUP, {"m_playerId": player, "m_type": kind, "m_userId": None, "m_slotId": slot}


def write_replay(
    path,
    events=(),
    players=(("one", "Terran", 1), ("two", "Zerg", 2)),
    version=(4, 10, 0),
    build=75689,
    summary=None,
    details="replay.details",
):
    """Write a replay. With `events=None` it has no tracker events."""
    types = protocol()
    release = dict(zip(("m_major", "m_minor", "m_revision"), version, strict=True))
    header = {
        "m_signature": "StarCraft II replay\x1b11",
        "m_version": {**release, "m_baseBuild": build},
        "m_elapsedGameLoops": 1000,
    }
    listed = [
        {"m_name": _raw(name), "m_race": _raw(race), "m_result": result}
        for name, race, result in players
    ]
    parts = {
        details: _encode(({"m_playerList": listed, "m_title": "Map"}, types["game_details_typeid"]))
    }
    if summary is not None:
        parts["replay.gamemetadata.json"] = json.dumps(summary).encode()
    if events is not None:
        values, before = [], 0
        for loop, event, fields in events:
            values += [
                ({"m_uint32": loop - before}, types["svaruint32_typeid"]),
                (event, types["tracker_eventid_typeid"]),
                (fields, types["tracker_event_types"][event][0]),
            ]
            before = loop
        parts["replay.tracker.events"] = _encode(*values)
    path.write_bytes(_archive(_encode((header, types["replay_header_typeid"])), parts))
    return path


def _raw(text):
    return text.encode().decode("latin-1")


def _encode(*values):
    output = io.StringIO(newline="")
    encoder = VersionedEncoder(output, protocol()["typeinfos"])
    for value, kind in values:
        encoder.instance(value, kind)
    return output.getvalue().encode("latin-1")


def _archive(header, parts):
    parts = {**parts, "(listfile)": "\r\n".join(parts).encode()}
    body, hashes, blocks = b"", b"", b""
    for index, (name, data) in enumerate(parts.items()):
        hashes += struct.pack("<2I2HI", _hash(name, "HASH_A"), _hash(name, "HASH_B"), 0, 0, index)
        flags = MPQ_FILE_EXISTS | MPQ_FILE_SINGLE_UNIT
        blocks += struct.pack("<4I", 32 + len(body), len(data), len(data), flags)
        body += data
    tables = _encrypt(hashes, "(hash table)") + _encrypt(blocks, "(block table)")
    at, count = 32 + len(body), len(parts)
    layout = (32, at + len(tables), 0, 5, at, at + len(hashes), count, count)
    front = struct.pack("<4s3I", b"MPQ\x1b", 512, 1024, len(header)) + header
    return front.ljust(1024, b"\0") + struct.pack("<4s2I2H4I", b"MPQ\x1a", *layout) + body + tables


def _hash(name, kind):
    return MPQArchive._hash(MPQArchive, name, kind)


def _encrypt(plain, name):
    """The cipher is a stream keyed by the words before, so decrypting a zero gives the next key."""
    secret = b""
    for (word,) in struct.iter_unpack("<I", plain):
        stream = MPQArchive._decrypt(MPQArchive, secret + bytes(4), _hash(name, "TABLE"))
        secret += struct.pack("<I", word ^ struct.unpack("<I", stream[-4:])[0])
    return secret
