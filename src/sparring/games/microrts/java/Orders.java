package sparring;

import rts.UnitAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;

/** Our form of an order, a kind and the cell that it is aimed at, and the engine's. */
final class Orders {
    /** A kind above ATTACK builds the unit type whose number is that much higher. */
    static final int WAIT = 0, MOVE = 1, HARVEST = 2, RETURN = 3, ATTACK = 4, KINDS = 11;
    static final int[] DELAYS = {1, 2, 4, 10};
    static final int[] DX = {0, 1, 0, -1}, DY = {-1, 0, 1, 0}; // Up, right, down, left.

    private Orders() {}

    static int kind(UnitAction action) {
        switch (action.getType()) {
            case UnitAction.TYPE_MOVE: return MOVE;
            case UnitAction.TYPE_HARVEST: return HARVEST;
            case UnitAction.TYPE_RETURN: return RETURN;
            case UnitAction.TYPE_ATTACK_LOCATION: return ATTACK;
            case UnitAction.TYPE_PRODUCE: return ATTACK + action.getUnitType().ID;
            default: return WAIT;
        }
    }

    static int x(Unit unit, UnitAction action) {
        if (action.getType() == UnitAction.TYPE_ATTACK_LOCATION) return action.getLocationX();
        return unit.getX() + (aimed(action) ? DX[action.getDirection()] : 0);
    }

    static int y(Unit unit, UnitAction action) {
        if (action.getType() == UnitAction.TYPE_ATTACK_LOCATION) return action.getLocationY();
        return unit.getY() + (aimed(action) ? DY[action.getDirection()] : 0);
    }

    private static boolean aimed(UnitAction action) {
        return action.getType() != UnitAction.TYPE_NONE && (action.getDirection() & ~3) == 0;
    }

    static int direction(Unit unit, int x, int y) {
        return y < unit.getY() ? 0 : x > unit.getX() ? 1 : y > unit.getY() ? 2 : 3;
    }

    /** Seat 1 sees the map turned by half a circle, so that both seats start at the top left. */
    static int turned(int direction, int seat) {
        return (direction + 2 * seat) % 4;
    }

    static UnitAction make(UnitTypeTable types, Unit unit, int kind, int x, int y) {
        int direction = direction(unit, x, y);
        switch (kind) {
            case MOVE: return new UnitAction(UnitAction.TYPE_MOVE, direction);
            case HARVEST: return new UnitAction(UnitAction.TYPE_HARVEST, direction);
            case RETURN: return new UnitAction(UnitAction.TYPE_RETURN, direction);
            case ATTACK: return new UnitAction(UnitAction.TYPE_ATTACK_LOCATION, x, y);
            default:
                var type = types.getUnitType(kind - ATTACK);
                return new UnitAction(UnitAction.TYPE_PRODUCE, direction, type);
        }
    }

    /** Returns whether a weapon of this range reaches a cell that is so far away. */
    static boolean reaches(int range, int dx, int dy) {
        return dx * dx + dy * dy <= range * range;
    }
}
