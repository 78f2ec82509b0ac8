package sparring;

import java.util.Arrays;
import rts.PhysicalGameState;
import rts.Player;
import rts.units.Unit;
import rts.units.UnitTypeTable;

/** A map as each match on it begins, with its time limit and the view that those matches share. */
final class Site {
    final PhysicalGameState map;
    final int limit;
    final View view;

    /** The map is given as `maps.Map` has it. */
    Site(UnitTypeTable types, int width, int[] terrain, int[] resources, int[] units, int limit, boolean fog) {
        map = new PhysicalGameState(width, terrain.length / width);
        for (int cell = 0; cell < terrain.length; cell++) {
            map.setTerrain(cell % width, cell / width, terrain[cell]);
        }
        for (int seat = 0; seat < 2; seat++) map.addPlayer(new Player(seat, resources[seat]));
        for (int at = 0; at < units.length; at += 7) {
            int[] row = Arrays.copyOfRange(units, at, at + 7);
            Unit unit = new Unit(row[0], row[1], types.getUnitType(row[2]), row[3], row[4], row[5]);
            unit.setHitPoints(row[6]);
            map.addUnit(unit);
        }
        this.limit = limit;
        view = new View(map, fog);
    }
}
