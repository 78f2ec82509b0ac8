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

    /** A unit and what it is doing. */
    static final class Piece {
        Unit unit;
        int x, y, kind, left; // `left` counts the ticks until it is free again.
        int aimX, aimY, nextX, nextY; // The cell that its order aims at, and where it will stand.
        int damage; // From attacks that have begun, and will land before it has left.
        int rank;
        boolean own, enemy;

        int goal() {
            if (enemy) return unit.getType().canMove ? ENEMY : ENEMY_BUILDING;
            return !own ? RESOURCE : unit.getType().isStockpile ? BASE : -1;
        }
    }

    final int width, height;
    final List<Piece> pieces = new ArrayList<>();
    final Piece[] standing, coming; // By cell: who is on it, and who has claimed it.
    final int[][] walks; // By goal and cell: the steps to the nearest such goal, round obstacles.
    private final PhysicalGameState map;
    private final boolean fog;
    private final int[] queue;
    private final boolean[] open;

    Scene(PhysicalGameState map, boolean fog) {
        this.map = map;
        this.fog = fog;
        width = map.getWidth();
        height = map.getHeight();
        standing = new Piece[width * height];
        coming = new Piece[width * height];
        walks = new int[GOALS][width * height];
        queue = new int[width * height];
        open = new boolean[width * height];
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
            if (piece.kind == Orders.MOVE || piece.kind > Orders.ATTACK) {
                coming[piece.aimX + piece.aimY * width] = piece;
            }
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
        return x >= 0 && y >= 0 && x < width && y < height
                && map.getTerrain(x, y) == PhysicalGameState.TERRAIN_NONE;
    }

    boolean free(int x, int y) {
        return ground(x, y) && standing[x + y * width] == null && coming[x + y * width] == null;
    }

    /** Fills `walks` for a unit, which is not in its own way. */
    void findWays(Piece walker) {
        for (int y = 0, cell = 0; y < height; y++) {
            for (int x = 0; x < width; x++, cell++) open[cell] = free(x, y) || standing[cell] == walker;
        }
        for (int goal = 0; goal < ANY_ENEMY; goal++) {
            int[] walk = walks[goal];
            int head = 0, tail = 0;
            Arrays.fill(walk, FAR);
            for (Piece piece : pieces) {
                if (piece.goal() == goal) walk[queue[tail++] = piece.x + piece.y * width] = 0;
            }
            while (head < tail) {
                int cell = queue[head++], x = cell % width, steps = walk[cell] + 1;
                if (x > 0) tail = visit(walk, cell - 1, steps, tail);
                if (x < width - 1) tail = visit(walk, cell + 1, steps, tail);
                if (cell >= width) tail = visit(walk, cell - width, steps, tail);
                if (cell + width < open.length) tail = visit(walk, cell + width, steps, tail);
            }
        }
        for (int cell = 0; cell < open.length; cell++) {
            walks[ANY_ENEMY][cell] = Math.min(walks[ENEMY][cell], walks[ENEMY_BUILDING][cell]);
        }
    }

    private int visit(int[] walk, int cell, int steps, int tail) {
        if (!open[cell] || walk[cell] <= steps) return tail;
        walk[cell] = steps;
        queue[tail] = cell;
        return tail + 1;
    }
}
