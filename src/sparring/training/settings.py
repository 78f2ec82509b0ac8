"""The settings of a run that belong to neither its learner nor its network."""

from dataclasses import dataclass

from sparring.evaluation.evaluate import MAX_MATCHES
from sparring.support.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class Routine(Settings):
    """How matches are gathered, and when the agent is measured and saved."""

    slots: int = setting(256, "Matches played at once, over all workers.", 1, 2**16)
    rollout: int = setting(32, "Decisions per slot in each batch.", 1, 2**20)
    queue: int = setting(0, "Batches that actors may play ahead of the learner.", 0, 64)
    refresh: int = setting(1, "Batches between updates of the actors' weights.", 1)
    threads: int = setting(1, "Threads that torch may use; more help large networks only.", 1, 1024)
    actions: str = setting("", "Restrict the agent to these actions, as in 0+1+2.")
    max_errors: int = setting(0, "Failed training matches to put up with.")
    max_matches: int = setting(0, "Stop after so many training matches; 0 for no limit.")
    match_steps: int = setting(0, "Cut a training match after so many decisions; 0 for never.")
    match_seconds: float = setting(0.0, "Cut a training match after so long; 0 for never.")
    log_every: int = setting(0, "Steps between rows of metrics; 0 gives 200 rows.")
    evaluate_every: int = setting(0, "Steps between evaluations; 0 gives 10.")
    checkpoint_every: int = setting(0, "Steps between checkpoints; 0 for one at each evaluation.")
    video_every: int = setting(0, "Steps between matches kept as replays, to watch; 0 for none.")
    evaluate_matches: int = setting(200, "Matches in each evaluation; 0 for none.", 0, MAX_MATCHES)
    final_matches: int = setting(500, "Matches in the last evaluation; 0 for none.", 0, MAX_MATCHES)
    evaluate_against: str = setting("", "Opponent in evaluations, if not the one in training.")
    evaluate_on: str = setting("", "Game in evaluations, if not the one in training.")
    keep_matches: bool = setting(False, "Log each match's outcome, return and length.")


@dataclass(frozen=True, kw_only=True)
class PoolSettings(Settings):
    live_share: float = setting(0.9, "Share of self-play against the live agent.", 0, 1)
    snapshots: int = setting(16, "Frozen snapshots kept for the rest.", 1, 1000)
    snapshot_every: int = setting(10, "Updates between snapshots.", 1)


@dataclass(frozen=True, kw_only=True)
class LeagueSettings(Settings):
    mains: int = setting(1, "Main agents.", 1, 16)
    main_exploiters: int = setting(1, "Agents that look for the main agents' weaknesses.", 0, 16)
    league_exploiters: int = setting(2, "Agents that look for the whole league's.", 0, 16)
    frozen_mains: bool = setting(False, "Main agents play but do not learn: a test of --from.")
    snapshot_steps: int = setting(0, "A member's least steps between snapshots; 0 for 1/32 of all.")
    payoff_decay: float = setting(0.99, "What a pair's counts keep at each match.", 0.5, 1)
    lineup: int = setting(4, "Opponents drawn for each batch.", 1, 256)
    table_players: int = setting(32, "Most snapshots in the closing cross-play table.", 2, 256)
    table_matches: int = setting(200, "Matches for each of its pairs.", 1, MAX_MATCHES)

    @property
    def members(self) -> int:
        return self.mains + self.main_exploiters + self.league_exploiters
