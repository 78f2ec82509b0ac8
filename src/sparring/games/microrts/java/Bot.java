package sparring;

import ai.core.AI;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import rts.GameState;
import rts.PartiallyObservableGameState;
import rts.PlayerAction;
import rts.UnitAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;
import util.Pair;
import util.Sampler;

/** One of the engine's bots in one match, with its random draws tied to that match's seed. */
final class Bot {
    final String name;
    private final AI ai;
    private final Random random;
    private final List<Random> generators = new ArrayList<>();

    Bot(String name, UnitTypeTable types, long seed) throws Exception {
        this.name = name;
        Class<?> kind = Class.forName(name, true, Bot.class.getClassLoader());
        ai = (AI) kind.getConstructor(UnitTypeTable.class).newInstance(types);
        random = new Random(seed);
        collect(Sampler.class);
        collect(Chances.class);
        Collections.shuffle(new ArrayList<>(List.of(0, 1))); // This makes its generator.
        collect(Collections.class);
        for (; kind != AI.class; kind = kind.getSuperclass()) collect(kind);
    }

    private void collect(Class<?> kind) throws Exception {
        for (Field field : kind.getDeclaredFields()) {
            if (field.getType() != Random.class || !field.trySetAccessible()) continue;
            Object generator = field.get(Modifier.isStatic(field.getModifiers()) ? null : ai);
            if (generator != null) generators.add((Random) generator);
        }
    }

    PlayerAction decide(GameState state, int seat, boolean fog, double noise) throws Exception {
        // Other matches draw from the static generators in between.
        for (Random generator : generators) generator.setSeed(random.nextLong());
        PlayerAction orders =
                ai.getAction(seat, fog ? new PartiallyObservableGameState(state, seat) : state);
        if (noise == 0) return orders;
        for (Pair<Unit, UnitAction> order : orders.getActions()) {
            // Replays hold no pauses, so none may take the place of an order that was given before.
            boolean first = state.getActionAssignment(order.m_a) == null && orders.getAction(order.m_a) == order.m_b;
            if (first && order.m_b.getType() != UnitAction.TYPE_NONE && random.nextDouble() < noise) {
                order.m_b = slip(state, order.m_a, orders);
            }
        }
        return orders;
    }

    /** Returns a step in a random direction, or else a pause of up to ten ticks. */
    private UnitAction slip(GameState state, Unit unit, PlayerAction orders) {
        UnitAction step = new UnitAction(UnitAction.TYPE_MOVE, random.nextInt(4));
        if (random.nextBoolean() && unit.canExecuteAction(step, state)) {
            var usage = step.resourceUsage(unit, state.getPhysicalGameState());
            boolean free = state.isUnitActionAllowed(unit, step);
            for (Pair<Unit, UnitAction> other : orders.getActions()) {
                var theirs = other.m_b.resourceUsage(other.m_a, state.getPhysicalGameState());
                free &= !theirs.getPositionsUsed().containsAll(usage.getPositionsUsed());
            }
            if (free) return step;
        }
        return new UnitAction(UnitAction.TYPE_NONE, 1 + random.nextInt(10));
    }
}
