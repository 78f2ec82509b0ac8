package sparring;

import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.UnitAction;
import rts.UnitActionAssignment;
import rts.units.Unit;
import util.Pair;

/**
 * One match. An agent is asked about its idle units one at a time. Its orders are held back until
 * the tick is played, so neither seat sees what the other does in the same tick.
 */
final class Match {
    /** An order in a log or a script: tick, seat, x, y, kind, and the x and y that it aims at. */
    static final int ORDER = 7, COUNTS = 9;

    final Site site;
    final GameState state;
    final PhysicalGameState board;
    final Unit[] asked = new Unit[2];
    final PlayerAction[] pending = {new PlayerAction(), new PlayerAction()};
    final byte[][] choices = new byte[2][]; // What the asked unit may do,
    final Unit[][] listed = new Unit[2][]; // and the units that its target counts among.
    boolean over;
    String error, acting = "microRTS";

    private final Batch batch;
    private final boolean[] agent = new boolean[2];
    private final boolean[] repeats = new boolean[2]; // Whether an agent is acting out the script.
    private final Bot[] bots = new Bot[2];
    private final int[] script, finished = new int[2], spent = new int[2];
    private final Map<Unit, Pause> pauses = new IdentityHashMap<>();
    private int[] log = new int[64 * ORDER];
    private int logged, cursor;
    private long nextId;

    private static final class Pause {
        int until;
        boolean engaged; // Whether an enemy was in range already. If not, one that comes wakes it.
    }

    Match(Batch batch, Site site, long seed, String[] players, int[] script) throws Exception {
        this.batch = batch;
        this.site = site;
        this.script = script;
        board = site.map.clone();
        state = new GameState(board, batch.types);
        for (Unit unit : board.getUnits()) {
            nextId = Math.max(nextId, unit.getID() + 1);
            if (unit.getPlayer() >= 0) finished[unit.getPlayer()]++;
        }
        Random random = new Random(seed);
        for (int seat = 0; seat < 2; seat++) {
            long own = random.nextLong();
            agent[seat] = players[seat].equals("agent");
            if (!agent[seat] && !players[seat].equals("script")) {
                bots[seat] = new Bot(players[seat], batch.types, own);
            }
        }
    }

    int time() {
        return state.getTime();
    }

    /** Picks the seat's next unit that has a choice to make, and returns whether there is one. */
    boolean findIdle(int seat) {
        asked[seat] = null;
        if (!agent[seat]) return false;
        for (Unit unit : board.getUnits()) {
            if (unit.getPlayer() != seat || state.getActionAssignment(unit) != null) continue;
            Pause pause = pauses.get(unit);
            if (pause != null && time() < pause.until && (pause.engaged || !engaged(unit))) continue;
            if (pending[seat].getAction(unit) == null && site.view.hasChoice(this, unit)) {
                asked[seat] = unit;
                return true;
            }
        }
        return false;
    }

    private boolean engaged(Unit unit) {
        if (!unit.getType().canAttack) return false;
        for (Unit other : board.getUnits()) {
            int dx = other.getX() - unit.getX(), dy = other.getY() - unit.getY();
            if (other.getPlayer() == 1 - unit.getPlayer()
                    && Orders.reaches(unit.getAttackRange(), dx, dy)) return true;
        }
        return false;
    }

    /** Returns the seat's resources, less what its orders will use. The engine pays at the end. */
    int funds(int seat) {
        int funds = board.getPlayer(seat).getResources();
        for (UnitActionAssignment busy : state.getUnitActions().values()) {
            if (busy.unit.getPlayer() == seat) funds -= cost(busy.action);
        }
        for (Pair<Unit, UnitAction> order : pending[seat].getActions()) funds -= cost(order.m_b);
        return funds;
    }

    private static int cost(UnitAction action) {
        return action.getType() == UnitAction.TYPE_PRODUCE ? action.getUnitType().cost : 0;
    }

    void act(int seat, int kind, int delay, int step, int target) {
        Unit unit = asked[seat];
        asked[seat] = null;
        pauses.remove(unit);
        if (kind == Orders.WAIT) {
            Pause pause = new Pause();
            pause.until = time() + Orders.DELAYS[delay];
            pause.engaged = engaged(unit);
            pauses.put(unit, pause);
            return;
        }
        int direction = Orders.turned(step, seat);
        int x = unit.getX() + Orders.DX[direction], y = unit.getY() + Orders.DY[direction];
        if (kind != Orders.MOVE && kind <= Orders.ATTACK) {
            Unit other = kind == Orders.ATTACK ? listed[seat][target] : partner(unit, kind);
            x = other.getX();
            y = other.getY();
        }
        pending[seat].addUnitAction(unit, Orders.make(batch.types, unit, kind, x, y));
    }

    /** Returns the resource or base beside a worker that it can harvest from or return to. */
    Unit partner(Unit unit, int kind) {
        boolean loaded = unit.getResources() > 0;
        if (!unit.getType().canHarvest || loaded != (kind == Orders.RETURN)) return null;
        for (Unit other : board.getUnits()) {
            boolean own = other.getPlayer() == unit.getPlayer();
            if (Orders.reaches(1, other.getX() - unit.getX(), other.getY() - unit.getY())
                    && (loaded ? own && other.getType().isStockpile : other.getType().isResource)) {
                return other;
            }
        }
        return null;
    }

    /**
     * Returns the action that is nearest to what the script has the asked unit do. An action cannot
     * say all that a bot's order can, such as which of two mines to use. So the script itself is
     * played from now on, or the match would drift away from its orders.
     */
    int[] recorded(int seat) {
        repeats[seat] = true;
        Unit unit = asked[seat];
        byte[] legal = choices[seat];
        int[] action = {Orders.WAIT, 0, 0, 0};
        while (legal[View.STEPS + action[2]] == 0) action[2]++;
        while (legal[View.TARGETS + action[3]] == 0) action[3]++;
        int at = cursor;
        while (at < script.length && (script[at + 1] != seat
                || script[at + 2] != unit.getX() || script[at + 3] != unit.getY())) at += ORDER;
        int gap = at < script.length ? script[at] - time() : Integer.MAX_VALUE;
        if (gap > 0) {
            while (action[1] < 3 && Orders.DELAYS[action[1] + 1] <= gap) action[1]++;
            return action;
        }
        // An order that the engine had refused is not legal here either, and the unit waits.
        int kind = script[at + 4], x = script[at + 5], y = script[at + 6];
        if (legal[kind] == 0) return action;
        if (kind == Orders.ATTACK) {
            int row = 0;
            Unit[] units = listed[seat];
            while (row < units.length && (units[row].getX() != x || units[row].getY() != y)) row++;
            if (row == units.length || legal[View.TARGETS + row] == 0) return action;
            action[3] = row;
        } else if (kind == Orders.MOVE || kind > Orders.ATTACK) {
            int step = Orders.turned(Orders.direction(unit, x, y), seat);
            if (legal[View.STEPS + step] == 0) return action;
            action[2] = step;
        }
        action[0] = kind;
        return action;
    }

    /** Plays one tick as the engine's own loop does. `begun` is told of (seat, unit type). */
    void tick(BiConsumer<Integer, Integer> begun) throws Exception {
        for (int seat = 0; seat < 2; seat++) {
            if (repeats[seat]) pending[seat] = new PlayerAction();
            if (bots[seat] == null) continue;
            acting = bots[seat].name;
            Unit.next_ID = nextId;
            pending[seat] = bots[seat].decide(state, seat, batch.fog, batch.noise);
        }
        acting = "microRTS";
        for (; cursor < script.length && script[cursor] <= time(); cursor += ORDER) follow(cursor);
        for (int seat = 0; seat < 2; seat++) {
            for (Pair<Unit, UnitAction> order : pending[seat].getActions()) note(seat, order);
            if (!pending[seat].isEmpty()) state.issueSafe(pending[seat]);
        }
        for (int seat = 0; seat < 2; seat++) {
            if (pending[seat].isEmpty()) continue;
            for (Pair<Unit, UnitAction> order : pending[seat].getActions()) {
                UnitActionAssignment busy = state.getActionAssignment(order.m_a);
                if (busy != null && busy.time == time() && cost(busy.action) > 0) {
                    begun.accept(seat, busy.action.getUnitType().ID);
                }
            }
            pending[seat] = new PlayerAction();
        }
        // Bots hash units by number, so the numbers must not depend on what other matches built.
        Unit.next_ID = nextId;
        over = state.cycle();
        if (Unit.next_ID == nextId) return;
        for (Unit unit : board.getUnits()) {
            if (unit.getID() < nextId) continue;
            finished[unit.getPlayer()]++;
            spent[unit.getPlayer()] += unit.getCost();
        }
        nextId = Unit.next_ID;
    }

    private void follow(int at) {
        int seat = script[at + 1];
        if (agent[seat] && !repeats[seat] || bots[seat] != null) return;
        for (Unit unit : board.getUnits()) { // A busy one too: the engine lets a bot change an order.
            if (unit.getPlayer() == seat && unit.getX() == script[at + 2] && unit.getY() == script[at + 3]) {
                var action =
                        Orders.make(batch.types, unit, script[at + 4], script[at + 5], script[at + 6]);
                pending[seat].addUnitAction(unit, action);
            }
        }
    }

    private void note(int seat, Pair<Unit, UnitAction> order) {
        Unit unit = order.m_a;
        int kind = Orders.kind(order.m_b), x = Orders.x(unit, order.m_b), y = Orders.y(unit, order.m_b);
        if (kind == Orders.WAIT || x < 0 || y < 0 || x >= board.getWidth() || y >= board.getHeight()) {
            return;
        }
        if (logged == log.length) log = Arrays.copyOf(log, 2 * logged);
        for (int value : new int[] {time(), seat, unit.getX(), unit.getY(), kind, x, y}) {
            log[logged++] = value;
        }
    }

    int[] log() {
        return Arrays.copyOf(log, logged);
    }

    /**
     * Returns ticks, resources, harvested, workers, soldiers, buildings and losses. Then, times 100,
     * the score, and the worth of its units less what it has spent, which only damage changes.
     */
    int[] count(int seat) {
        int resources = board.getPlayer(seat).getResources();
        int harvested = resources + spent[seat] - site.map.getPlayer(seat).getResources();
        int[] counts = {time(), resources, harvested, 0, 0, 0, finished[seat], 100 * resources, -100 * spent[seat]};
        for (Unit unit : board.getUnits()) {
            if (unit.getPlayer() != seat) continue;
            counts[unit.getType().canHarvest ? 3 : unit.getType().canMove ? 4 : 5]++;
            counts[6]--;
            int worth = 100 * unit.getCost() * unit.getHitPoints() / unit.getMaxHitPoints();
            counts[7] += 50 * unit.getResources() + worth;
            counts[8] += worth;
        }
        return counts;
    }

    /** Returns a row for each unit, with the columns of `table.Unit`. */
    int[] describe() {
        return board.getUnits().stream().flatMapToInt(unit -> {
            UnitActionAssignment busy = state.getActionAssignment(unit);
            UnitAction action = busy == null ? new UnitAction(UnitAction.TYPE_NONE, 1) : busy.action;
            return IntStream.of(unit.getType().ID, unit.getPlayer(), unit.getX(), unit.getY(),
                    unit.getHitPoints(), unit.getMaxHitPoints(), unit.getResources(),
                    unit.getType().sightRadius, Orders.kind(action), Orders.x(unit, action),
                    Orders.y(unit, action), busy == null ? 0 : time() - busy.time, action.ETA(unit));
        }).toArray();
    }
}
