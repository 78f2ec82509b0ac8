package sparring;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import rts.PhysicalGameState;
import rts.UnitAction;
import rts.UnitActionAssignment;
import rts.units.Unit;

/** What one seat knows at this moment: the units in its sight, and the ways between cells. */
final class Scene {
    /** The goals to which distances are kept. */
    static final int ENEMY = 0, ENEMY_BUILDING = 1, RESOURCE = 2, BASE = 3, ANY_ENEMY = 4, GOALS = 5;
    static final int FAR = 9999; // Longer than any walk.
    private static final int HERE = 4; // It follows the four directions.

    /** A unit and what it is doing. */
    static final class Piece {
        Unit unit;
        int x, y, kind, left; // `left` counts the ticks until it is free again.
        int aimX, aimY, nextX, nextY; // The cell that its order aims at, and where it will stand.
        int damage; // From attacks that have begun, and will land before it has left.
        int rank;
        boolean own, enemy;

        boolean claims() {
            return kind == Orders.MOVE || kind > Orders.ATTACK;
        }

        int goal() {
            if (enemy) return unit.getType().canMove ? ENEMY : ENEMY_BUILDING;
            return !own ? RESOURCE : unit.getType().isStockpile ? BASE : -1;
        }
    }

    final int width, height;
    final List<Piece> pieces = new ArrayList<>();
    final Piece[] standing, coming; // By cell: who is on it, and who has claimed it.
    private final int[][] walks = new int[GOALS][HERE + 1];
    private final boolean fog;
    private final long[] land, open, reached; // A bit for each cell, between two empty rows.
    private Piece walker;

    Scene(PhysicalGameState map, boolean fog) {
        this.fog = fog;
        width = map.getWidth();
        height = map.getHeight();
        standing = new Piece[width * height];
        coming = new Piece[width * height];
        land = new long[height + 2];
        open = new long[height + 2];
        reached = new long[height + 2];
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                if (map.getTerrain(x, y) == PhysicalGameState.TERRAIN_NONE) land[y + 1] |= 1L << x;
            }
        }
    }

    void survey(Match match, int seat) {
        pieces.clear();
        Arrays.fill(standing, null);
        Arrays.fill(coming, null);
        for (Unit unit : match.board.getUnits()) {
            if (fog && unit.getPlayer() != seat && !inSight(match, seat, unit)) continue;
            Piece piece = new Piece();
            piece.unit = unit;
            piece.own = unit.getPlayer() == seat;
            piece.enemy = unit.getPlayer() == 1 - seat;
            piece.x = piece.nextX = unit.getX();
            piece.y = piece.nextY = unit.getY();
            pieces.add(standing[piece.x + piece.y * width] = piece);
            UnitActionAssignment busy = match.state.getActionAssignment(unit);
            UnitAction action = busy != null ? busy.action : match.pending[seat].getAction(unit);
            if (action == null) continue;
            piece.kind = Orders.kind(action);
            piece.left = action.ETA(unit) - (busy == null ? 0 : match.time() - busy.time);
            piece.aimX = Orders.x(unit, action);
            piece.aimY = Orders.y(unit, action);
            if (piece.kind == Orders.MOVE) {
                piece.nextX = piece.aimX;
                piece.nextY = piece.aimY;
            }
            if (piece.claims()) coming[piece.aimX + piece.aimY * width] = piece;
        }
        for (Piece piece : pieces) {
            Piece victim = piece.kind == Orders.ATTACK ? standing[piece.aimX + piece.aimY * width] : null;
            if (victim != null && (victim.kind != Orders.MOVE || victim.left > piece.left)) {
                victim.damage += piece.unit.getMinDamage();
            }
        }
    }

    private static boolean inSight(Match match, int seat, Unit unit) {
        for (Unit own : match.board.getUnits()) {
            int dx = own.getX() - unit.getX(), dy = own.getY() - unit.getY();
            if (own.getPlayer() == seat && Orders.reaches(own.getType().sightRadius, dx, dy)) return true;
        }
        return false;
    }

    boolean ground(int x, int y) {
        return x >= 0 && y >= 0 && x < width && y < height && (land[y + 1] >>> x & 1) != 0;
    }

    boolean free(int x, int y) {
        return ground(x, y) && standing[x + y * width] == null && coming[x + y * width] == null;
    }

    /**
     * Finds the walks from a unit's cell and from the four beside it. It is not in its own way.
     * The search spreads from the goals, a whole row of cells at a time.
     */
    void findWays(Piece walker) {
        this.walker = walker;
        System.arraycopy(land, 0, open, 0, land.length);
        for (Piece piece : pieces) {
            open[piece.y + 1] &= ~(1L << piece.x);
            if (piece.claims()) open[piece.aimY + 1] &= ~(1L << piece.aimX);
        }
        open[walker.y + 1] |= 1L << walker.x;
        for (int goal = 0; goal < ANY_ENEMY; goal++) {
            Arrays.fill(reached, 0);
            for (Piece piece : pieces) if (piece.goal() == goal) reached[piece.y + 1] |= 1L << piece.x;
            int[] walk = walks[goal];
            Arrays.fill(walk, FAR);
            for (int steps = 0; steps <= walk[HERE] + 1; steps++) {
                for (int way = 0; way < HERE; way++) {
                    int x = walker.x + Orders.DX[way], y = walker.y + Orders.DY[way];
                    if (walk[way] == FAR && (reached[y + 1] >>> x & 1) != 0) walk[way] = steps;
                }
                if (walk[HERE] == FAR && (reached[walker.y + 1] >>> walker.x & 1) != 0) walk[HERE] = steps;
                if (!spread()) break;
            }
        }
        for (int way = 0; way <= HERE; way++) {
            walks[ANY_ENEMY][way] = Math.min(walks[ENEMY][way], walks[ENEMY_BUILDING][way]);
        }
    }

    /** Returns the steps to the nearest such goal, from the walker's cell or a free one beside it. */
    int walk(int goal, int x, int y) {
        return walks[goal][x == walker.x && y == walker.y ? HERE : Orders.direction(walker.unit, x, y)];
    }

    /** Adds the open cells beside those that are reached, and returns whether there were any. */
    private boolean spread() {
        long above = 0, added = 0;
        for (int row = 1; row <= height; row++) {
            long own = reached[row];
            long fresh = (above | own << 1 | own >>> 1 | reached[row + 1]) & open[row] & ~own;
            reached[row] = own | fresh;
            added |= fresh;
            above = own;
        }
        return added != 0;
    }
}
