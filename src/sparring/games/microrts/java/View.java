package sparring;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import rts.PhysicalGameState;
import rts.units.Unit;
import rts.units.UnitType;
import sparring.Scene.Piece;

/**
 * The observation and the legal mask, from where the asked unit stands. What is learnt about one
 * unit in one place therefore holds for others elsewhere, on a map of any size.
 */
final class View {
    static final int CELL = 35, STATE = 64 + CELL, UNITS = 12, UNIT = 36, STEP = 5 + CELL;
    static final int RADIUS = 3, SIDE = 2 * RADIUS + 1, PLANES = 8;
    static final int SIZE = STATE + UNITS * UNIT + 4 * STEP + PLANES * SIDE * SIDE;
    /** Where each part of the action begins in the mask. */
    static final int DELAYS = Orders.KINDS, STEPS = DELAYS + 4, TARGETS = STEPS + 4;
    static final int CHOICES = TARGETS + UNITS;

    final byte[] legal = new byte[CHOICES];
    private final Scene scene;
    private final boolean fog;
    private final float[] out = new float[SIZE];
    private final List<Piece> others = new ArrayList<>(); // Targets first, then by distance.
    private final Piece[] nearest = new Piece[Scene.GOALS];
    private final int[] shortest = new int[Scene.GOALS]; // The least walk from a free step.
    private Piece me;
    private int seat, sign, at;

    View(PhysicalGameState map, boolean fog) {
        this.scene = new Scene(map, fog);
        this.fog = fog;
    }

    /** Returns whether a unit can do anything but wait. */
    boolean hasChoice(Match match, Unit unit) {
        if (!unit.getType().canMove) { // Most idle ticks are those of a building without funds.
            int funds = match.funds(unit.getPlayer());
            boolean affordable = false;
            for (UnitType type : unit.getType().produces) affordable |= type.cost <= funds;
            if (!affordable) return false;
        }
        focus(match, unit);
        for (int kind = 1; kind < Orders.KINDS; kind++) if (legal[kind] != 0) return true;
        return false;
    }

    Unit[] listed() {
        Unit[] units = new Unit[Math.min(UNITS, others.size())];
        for (int row = 0; row < units.length; row++) units[row] = others.get(row).unit;
        return units;
    }

    private void focus(Match match, Unit unit) {
        seat = unit.getPlayer();
        sign = 1 - 2 * seat;
        scene.survey(match, seat);
        me = scene.standing[unit.getX() + unit.getY() * scene.width];
        others.clear();
        for (Piece piece : scene.pieces) {
            if (piece == me) continue;
            int tie = sign * (piece.x + piece.y * scene.width);
            piece.rank = (isTarget(piece) ? 0 : 1 << 24) + (apart(piece, me.x, me.y) << 16) + tie;
            int row = others.size();
            others.add(piece);
            for (; row > 0 && others.get(row - 1).rank > piece.rank; row--) others.set(row, others.get(row - 1));
            others.set(row, piece);
        }

        Arrays.fill(legal, (byte) 0);
        Arrays.fill(legal, DELAYS, STEPS, (byte) 1);
        legal[Orders.WAIT] = 1;
        boolean room = false;
        for (int step = 0; step < 4; step++) {
            room |= allow(STEPS + step, scene.free(stepX(step), stepY(step)));
        }
        for (int row = 0; row < Math.min(UNITS, others.size()); row++) {
            allow(Orders.ATTACK, allow(TARGETS + row, isTarget(others.get(row))));
        }
        allow(Orders.MOVE, room && unit.getType().canMove);
        allow(Orders.HARVEST, match.partner(unit, Orders.HARVEST) != null);
        allow(Orders.RETURN, match.partner(unit, Orders.RETURN) != null);
        int funds = match.funds(seat);
        for (UnitType type : unit.getType().produces) {
            allow(Orders.ATTACK + type.ID, room && type.cost <= funds);
        }
        // Each part needs a choice, even where no legal kind of order uses it.
        allow(STEPS, !room);
        allow(TARGETS, legal[Orders.ATTACK] == 0);
    }

    /** Takes the view of the asked unit, or of the seat's first where none is asked. */
    float[] look(Match match, int seat) {
        Unit unit = match.asked[seat];
        for (Unit any : match.board.getUnits()) if (unit == null && any.getPlayer() == seat) unit = any;
        if (unit == null) {
            Arrays.fill(legal, (byte) 0);
            return new float[SIZE];
        }
        focus(match, unit);
        return encode(match);
    }

    /** Takes the view of the unit for which `hasChoice` has just been true. */
    float[] encode(Match match) {
        Arrays.fill(out, 0);
        scene.findWays(me);
        Arrays.fill(nearest, null);
        for (Piece piece : others) {
            if (piece.goal() >= 0 && nearest[piece.goal()] == null) nearest[piece.goal()] = piece;
            if (piece.enemy && nearest[Scene.ANY_ENEMY] == null) nearest[Scene.ANY_ENEMY] = piece;
        }
        Arrays.fill(shortest, Scene.FAR - 1);
        for (int step = 0; step < 4; step++) {
            if (!scene.free(stepX(step), stepY(step))) continue;
            for (int goal = 0; goal < Scene.GOALS; goal++) {
                shortest[goal] = Math.min(shortest[goal], scene.walk(goal, stepX(step), stepY(step)));
            }
        }

        at = 0;
        putState(match);
        for (int row = 0; row < Math.min(UNITS, others.size()); row++) putUnit(others.get(row));
        for (int step = 0; step < 4; step++) {
            at = STATE + UNITS * UNIT + step * STEP;
            if (!scene.free(stepX(step), stepY(step))) continue;
            put(true);
            oneOf(step, 4);
            putCell(stepX(step), stepY(step));
        }
        at = STATE + UNITS * UNIT + 4 * STEP;
        putSurroundings();
        return out;
    }

    private void putState(Match match) {
        int time = match.time(), funds = match.funds(seat);
        put(seat);
        put(Math.min(time, 3000) / 1000f);
        put(Math.max(0, 1 - time / 250f));
        put(scene.width > 8);
        put(fog);
        put(Math.min(funds, 20) / 10f);
        for (int least : new int[] {1, 2, 5, 10}) put(funds >= least);
        put(fog ? 0 : Math.min(match.board.getPlayer(1 - seat).getResources(), 20) / 10f);

        // Units by type: ours, theirs, and ours in the making. Then how the work is shared out.
        int miners = 0, nearerMine = 0, nearerEnemy = 0;
        for (Piece piece : scene.pieces) {
            UnitType type = piece.unit.getType();
            if (type.isResource) out[at + 18] += piece.unit.getResources() / 40f;
            else out[at + type.ID - 1 + (piece.enemy ? 6 : 0)] += type.canMove ? 0.25f : 1;
            if (!piece.own) continue;
            if (piece.kind > Orders.ATTACK) out[at + 11 + piece.kind - Orders.ATTACK] += 1;
            if (piece == me || !type.canMove) continue;
            if (piece.kind == Orders.HARVEST || piece.unit.getResources() > 0) miners++;
            if (type.canHarvest && nearer(piece, nearest[Scene.RESOURCE])) nearerMine++;
            if (nearer(piece, nearest[Scene.ANY_ENEMY])) nearerEnemy++;
        }
        at += 19;
        put(miners / 2f);
        oneOf(nearerMine, 2);
        put(nearerEnemy == 0);

        oneOf(me.unit.getType().ID - 1, 6);
        put(me.unit.getHitPoints() / (float) me.unit.getMaxHitPoints());
        put(me.unit.getResources() > 0);
        put(sign * (2 * me.x / (scene.width - 1f) - 1));
        put(sign * (2 * me.y / (scene.height - 1f) - 1));
        put(me.damage >= me.unit.getHitPoints());
        for (int kind = 0; kind < Orders.KINDS; kind++) put(legal[kind]);
        for (int goal = 0; goal < Scene.ANY_ENEMY; goal++) {
            if (nearest[goal] == null) at += 2;
            else putOffset(nearest[goal].x, nearest[goal].y);
        }
        putCell(me.x, me.y);
    }

    private void putUnit(Piece piece) {
        Unit unit = piece.unit;
        put(true);
        put(piece.own);
        put(piece.enemy);
        oneOf(unit.getType().ID, 7);
        put(unit.getHitPoints() / (float) unit.getMaxHitPoints());
        put(unit.getHitPoints() <= me.unit.getMinDamage());
        put(unit.getResources() / (unit.getType().isResource ? 20f : 1));
        putOffset(piece.x, piece.y);
        putOffset(piece.nextX, piece.nextY);
        oneOf(apart(piece, me.x, me.y) - 1, 3);
        oneOf(Math.abs(piece.nextX - me.x) + Math.abs(piece.nextY - me.y) - 1, 3);
        put(2f / (1 + apart(piece, me.x, me.y)));
        oneOf(piece.kind <= Orders.HARVEST ? piece.kind : Math.min(piece.kind, 5) - 1, 5);
        put(Math.min(piece.left, 20) / 10f);
        put(piece.left > 5);
        put(piece.left / 100f);
        put(piece.kind > Orders.ATTACK && piece.kind != Orders.ATTACK + 3); // Not a worker.
        put(isTarget(piece));
        put(isTarget(piece) && (piece.kind != Orders.MOVE || piece.left > me.unit.getAttackTime()));
        put(piece.damage >= unit.getHitPoints());
    }

    /** What standing on a cell would mean. Fights turn on who is free first, so times are exact. */
    private void putCell(int x, int y) {
        for (int goal = 0; goal < Scene.GOALS; goal++) {
            int walk = scene.walk(goal, x, y);
            Piece piece = nearest[goal];
            put(walk == Scene.FAR ? 0 : 3f / (2 + walk));
            put(walk <= shortest[goal]);
            put(piece == null ? 0 : apart(piece, me.x, me.y) - apart(piece, x, y));
        }
        for (Piece piece : others) {
            int dx = piece.nextX - x, dy = piece.nextY - y, distance = Math.abs(dx) + Math.abs(dy);
            if (distance > 5 || piece.damage >= piece.unit.getHitPoints()) continue;
            UnitType type = piece.unit.getType();
            if (piece.enemy && type.canAttack) {
                boolean reached = Orders.reaches(type.attackRange, dx, dy);
                int gap = reached ? 0 : Math.max(1, distance - type.attackRange), left = piece.left;
                int when = left == 0 ? 0 : left <= 2 ? 1 : left <= 5 ? 2 : left <= 9 ? 3 : 4;
                if (gap < 3) out[at + 5 * gap + when] += 1;
            }
            if (piece.enemy && Orders.reaches(me.unit.getAttackRange(), dx, dy)) {
                boolean defenceless = !type.canAttack || piece.left > me.unit.getMoveTime();
                out[at + (defenceless ? 15 : 16)] += 1;
            }
            if (piece.own && type.canAttack && distance <= 2) out[at + 16 + Math.max(1, distance)] += 1;
        }
        for (int way = 0; way < 4; way++) {
            if (scene.free(x + Orders.DX[way], y + Orders.DY[way])) out[at + 19] += 0.25f;
        }
        at += 20;
    }

    /** Planes: no ground, resource, and for either side its units, buildings and claimed cells. */
    private void putSurroundings() {
        for (int cell = 0; cell < SIDE * SIDE; cell++) {
            int x = me.x + sign * (cell % SIDE - RADIUS), y = me.y + sign * (cell / SIDE - RADIUS);
            int plane = 0;
            if (scene.ground(x, y)) {
                Piece piece = scene.standing[x + y * scene.width];
                int role = piece == null ? 2 : piece.unit.getType().canMove ? 0 : 1;
                if (piece == null) piece = scene.coming[x + y * scene.width];
                if (piece == null) continue;
                plane = piece.own ? 2 + role : piece.enemy ? 5 + role : 1;
            }
            out[at + plane * SIDE * SIDE + cell] = 1;
        }
    }

    private boolean isTarget(Piece piece) {
        return piece.enemy && me.unit.getType().canAttack
                && Orders.reaches(me.unit.getAttackRange(), piece.x - me.x, piece.y - me.y);
    }

    private boolean nearer(Piece piece, Piece goal) {
        return goal != null && apart(goal, piece.x, piece.y) < apart(goal, me.x, me.y);
    }

    private static int apart(Piece piece, int x, int y) {
        return Math.abs(piece.x - x) + Math.abs(piece.y - y);
    }

    private int stepX(int step) {
        return me.x + sign * Orders.DX[step];
    }

    private int stepY(int step) {
        return me.y + sign * Orders.DY[step];
    }

    private boolean allow(int choice, boolean allowed) {
        if (allowed) legal[choice] = 1;
        return allowed;
    }

    private void putOffset(int x, int y) {
        put(sign * (x - me.x) / 4f);
        put(sign * (y - me.y) / 4f);
    }

    private void oneOf(int index, int count) {
        if (index >= 0 && index < count) out[at + index] = 1;
        at += count;
    }

    private void put(boolean flag) {
        out[at++] = flag ? 1 : 0;
    }

    private void put(float value) {
        out[at++] = value;
    }
}
