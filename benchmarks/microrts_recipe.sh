#!/usr/bin/env bash
# Makes zoo:microrts as the run `league`, in an empty working folder. docs/figures.md has the costs.
#
# In each of two rounds, specialists learn a map each, one agent clones their wins, and a league
# trains that agent. Rojo and the bots that search play none of its matches.
set -euo pipefail
HERE=$(cd "$(dirname "$0")" && pwd)
STRONG=mix:$HERE/microrts_strong.toml
BOTS=mix:$HERE/microrts_bots.toml

train() { sparring train "$@" --set evaluate_matches=0 --set final_matches=2; }
clone() { train "$@" --algo clone --teacher bot:winner --against bot:loser; }
league() { sparring league "$@" --algo vtrace --workers 2 --set main_share=0.9 --set evaluate_matches=0; }
record() { sparring eval "microrts:$1" "$2" "$3" --matches "$4"; }

# Takes pairs of a player and its weight. Writes them as a mix, and prints that mix's name.
mix() {
    local file
    file=$(printf %s "${@#bot:}").toml
    { echo "[players]"; printf '"%s" = %s\n' "$@"; } >"$file"
    echo "mix:$file"
}

# The first round, on four maps, begins with a clone of the bots.
OPEN=basesWorkers8x8A+FourBasesWorkers8x8+basesWorkers16x16A
FOUR=$OPEN+NoWhereToRun9x8
TWO=basesWorkers8x8A+basesWorkers16x16A
INTO=noise=0.02,record=replays
record $OPEN,$INTO bot:worker-rush bot:worker-rush 400
record NoWhereToRun9x8,$INTO bot:mayari bot:coac 150
record $FOUR,$INTO bot:mayari bot:worker-rush 100
record $FOUR,$INTO bot:light-rush bot:random-biased 100
clone microrts:$FOUR,replays=replays,blank=0.5 --steps 1200000 --out clone

# A wall of resources calls for ranged units. A worker rush is found faster from nothing.
train microrts:NoWhereToRun9x8,damage=0.03 --algo vtrace --from clone --against "$STRONG" \
    --minutes 32 --set learning_rate=4e-4 --set clip=0 --set upgo=0 --set queue=0 --out wall
train microrts:basesWorkers8x8A,score=0.02,damage=0.05 --against "$BOTS" --steps 1200000 \
    --set learning_rate=1e-3 --set entropy=0.003 --set discount=0.997 --out rush
train microrts:$TWO,score=0.02,damage=0.05 --from rush --against "$BOTS" --minutes 15 \
    --set minibatch=1024 --set lam=0.95 --set discount=0.998 --out open

INTO=noise=0.02,record=first-wins
record NoWhereToRun9x8,record=first-wins wall "$STRONG" 1200
record FourBasesWorkers8x8,$INTO open "$STRONG" 200
record $TWO,$INTO open "$BOTS" 1600
record $FOUR,$INTO bot:light-rush bot:random-biased 160
clone microrts:$FOUR,replays=first-wins,blank=0.5 --from wall --steps 2000000 \
    --set learning_rate=1e-3 --out first-start
league microrts:$FOUR+NoWhereToRun9x8+basesWorkers8x8A,replays=first-wins,blank=0.8,damage=0.03 \
    --from first-start --bot bot:coac --bot bot:mayari --bot bot:worker-rush --minutes 13 \
    --set bot_share=0.9 --set lineup=8 --set snapshot_steps=500000 --set branch=false \
    --set strategy_kl=0 --set warm_up=100000 --set table_matches=2 --out first

# The second round, on six maps.

# Takes a map, the start, the new run, minutes and the opponents, and then any other options.
specialise() {
    train "microrts:$1,damage=0.03" --from "$2" --out "$3" --minutes "$4" --against "$5" \
        --set minibatch=2048 --set rollout=128 --set lam=0.97 --set learning_rate=4e-4 \
        --set epochs=3 --set entropy=0.0003 "${@:6}"
}
GENTLY=(--set learning_rate=3e-4 --set epochs=2 --set entropy=0.001)
FAR_SIGHTED=(--set learning_rate=2e-4 --set lam=0.99)
COAC=$(mix bot:mayari 1 bot:coac 4)
RUSHES=$(mix bot:mayari 1 bot:coac 1 bot:worker-rush 1 bot:light-rush 3 bot:heavy-rush 1 \
    bot:ranged-rush 3)
# On 8x8 the first round's rush is easy to exploit, so this one goes on from another league.
specialise basesWorkers8x8A zoo:microrts-league small-1 8 "$(mix bot:mayari 2 bot:coac 3 self 5)"
specialise basesWorkers8x8A small-1 small 6 "$(mix bot:mayari 1 bot:coac 6 self 3)"
specialise FourBasesWorkers8x8 first bases-1 6 "$COAC" "${GENTLY[@]}"
specialise FourBasesWorkers8x8 bases-1 bases 5 "$COAC"
specialise NoWhereToRun9x8 first walled-1 8 "$(mix bot:mayari 1 bot:coac 2)" "${FAR_SIGHTED[@]}"
specialise NoWhereToRun9x8 walled-1 walled 6 "$COAC" "${FAR_SIGHTED[@]}"
specialise basesWorkers16x16A first large-1 6 "$(mix bot:mayari 3 bot:coac 1)" "${GENTLY[@]}"
specialise basesWorkers16x16A large-1 large-2 14 "$(mix bot:mayari 6 bot:coac 1)"
specialise basesWorkers16x16A large-2 large 15 "$(mix bot:mayari 4 bot:worker-rush 5 bot:coac 1)"
specialise TwoBasesBarracks16x16 first barracks-1 3 "$STRONG"
specialise TwoBasesBarracks16x16 barracks-1 barracks 4 "$RUSHES"
specialise DoubleGame24x24 first double 8 "$COAC"

SMALL=8x8+basesWorkers8x8A
INTO=noise=0.01,record=wins
ALL=$(mix bot:coac 8 bot:mayari 6 bot:worker-rush 2 bot:light-rush 1 bot:heavy-rush 1 \
    bot:ranged-rush 1 bot:random-biased 1)
record $SMALL,$INTO small "$ALL" 4000
record $SMALL,$INTO small small 400
record FourBasesWorkers8x8,$INTO bases "$ALL" 1600
record NoWhereToRun9x8,$INTO walled "$ALL" 3000
record basesWorkers16x16A,$INTO large "$ALL" 4000
record TwoBasesBarracks16x16,$INTO barracks "$RUSHES" 1400
record DoubleGame24x24,$INTO double "$ALL" 500
for unit in light heavy ranged; do  # From these it learns to obey a build order.
    record $SMALL,$INTO bot:$unit-rush bot:random-biased 120
    record $SMALL,$INTO,build_order=barracks+$unit+$unit+$unit+$unit+$unit+$unit \
        zoo:microrts-league bot:random-biased 160
done

MAPS=$SMALL+FourBasesWorkers8x8+NoWhereToRun9x8+basesWorkers16x16A
MAPS+=+TwoBasesBarracks16x16+DoubleGame24x24
HARD=$SMALL+NoWhereToRun9x8+basesWorkers16x16A
clone microrts:$MAPS,replays=wins,blank=0.5 --steps 12000000 --set hidden=48+256+192 \
    --set epochs=1 --set minibatch=512 --set learning_rate=2e-3 --set value_weight=0.2 --out start
GAME=microrts:$MAPS+$HARD+$HARD,replays=wins,blank=0.8,damage=0.03
COMMON=(--bot=bot:{coac,mayari,{worker,light,heavy,ranged}-rush,random-biased} --teacher start)
COMMON+=(--set lineup=16 --set slots=256 --set table_matches=1 --set table_players=2)
# A weak teacher lets it drop the clone's poor openings on 8x8, but costs skill at the wall, which
# the usual weight then restores.
league $GAME,follow=2 "${COMMON[@]}" --from start --minutes 12 --set bot_share=0.7 \
    --set lam=0.98 --set trace=0.98 --set teacher_kl=0.005 --set learning_rate=2e-4 --out loose
league $GAME "${COMMON[@]}" --from loose --minutes 20 --set bot_share=0.85 \
    --set learning_rate=1.5e-4 --out league
