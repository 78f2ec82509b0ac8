package sparring;

import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import rts.units.UnitTypeTable;

/**
 * A table's matches. Python calls it once for many slots, and the two share their arrays, so a
 * decision costs no call across the border.
 */
public final class Batch {
    /** Columns of a seat's row in `figures`, before those that {@link Match#count} gives. */
    static final int STATUS = 0, WAITING = 1, OUTCOME = 2, HEAD = 3;
    static final int RUNNING = 1, OVER = 2, TIME_LIMIT = 3, ERROR = 4;
    public static final int FIGURES = HEAD + Match.COUNTS, SIZE = View.SIZE, CHOICES = View.CHOICES;

    static { // The engine and its bots print as they go, and standard output is for results.
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        System.setErr(System.out);
    }

    final UnitTypeTable types = new UnitTypeTable();
    final boolean fog;
    final double noise;
    private final List<Site> sites = new ArrayList<>();
    private final Match[] matches;
    private final FloatBuffer observations;
    private final ByteBuffer legal;
    private final IntBuffer figures, requests;
    private final List<Integer> built = new ArrayList<>();
    private final Map<Integer, List<int[]>> films = new HashMap<>();

    public Batch(int slots, boolean fog, double noise,
            ByteBuffer observations, ByteBuffer legal, ByteBuffer figures, ByteBuffer requests) {
        this.fog = fog;
        this.noise = noise;
        this.matches = new Match[slots];
        this.observations = observations.order(ByteOrder.nativeOrder()).asFloatBuffer();
        this.legal = legal;
        this.figures = figures.order(ByteOrder.nativeOrder()).asIntBuffer();
        this.requests = requests.order(ByteOrder.nativeOrder()).asIntBuffer();
    }

    public void addMap(int width, int[] terrain, int[] resources, int[] units, int limit) {
        sites.add(new Site(types, width, terrain, resources, units, limit, fog));
    }

    /** Each seat's player is a bot's class, "agent", or "script" for the recorded orders. */
    public void start(int slot, int map, long seed, String first, String second, int[] script)
            throws Exception {
        matches[slot] = new Match(this, sites.get(map), seed, new String[] {first, second}, script);
    }

    /** Plays the requested slots on. Returns (slot, seat, type, tick) for each thing begun. */
    public int[] advance(int count) {
        built.clear();
        synchronized (Batch.class) { // The engine keeps unit numbers and random draws in statics.
            for (int row = 0; row < count; row++) advanceOne(requests.get(row));
        }
        return built.stream().mapToInt(Integer::intValue).toArray();
    }

    private void advanceOne(int slot) {
        Match match = matches[slot];
        List<int[]> film = films.get(slot);
        int status = RUNNING;
        try {
            while (status == RUNNING && !(ask(slot, 0) | ask(slot, 1))) {
                match.tick((seat, type) -> built.addAll(List.of(slot, seat, type, match.time())));
                if (film != null) film.addAll(List.of(match.count(0), match.count(1), match.describe()));
                if (match.over) status = OVER;
                else if (match.time() >= match.site.limit) status = TIME_LIMIT;
            }
        } catch (Exception | StackOverflowError | LinkageError error) {
            match.error = match.acting + " failed at tick " + match.time() + ": " + error;
            status = ERROR;
        }
        int winner = status == OVER ? match.state.winner() : -1;
        for (int seat = 0; seat < 2; seat++) {
            figures.position((2 * slot + seat) * FIGURES);
            figures.put(status).put(status == RUNNING && match.asked[seat] != null ? 1 : 0);
            figures.put(winner < 0 ? 0 : winner == seat ? 1 : -1).put(match.count(seat));
        }
    }

    private boolean ask(int slot, int seat) {
        Match match = matches[slot];
        if (!match.findIdle(seat)) return false;
        View view = match.site.view;
        show(slot, seat, view.encode(match));
        match.choices[seat] = view.legal.clone();
        match.listed[seat] = view.listed();
        return true;
    }

    private void show(int slot, int seat, float[] observation) {
        observations.position((2 * slot + seat) * SIZE);
        observations.put(observation);
        legal.position((2 * slot + seat) * CHOICES);
        legal.put(matches[slot].site.view.legal);
    }

    /** Writes the observations and legal masks of a seat that is not being asked. */
    public void look(int seat, int count) {
        for (int row = 0; row < count; row++) {
            int slot = requests.get(row);
            show(slot, seat, matches[slot].site.view.look(matches[slot], seat));
        }
    }

    /** Each request is a slot and the four parts of an action. */
    public void act(int seat, int count) {
        int[] request = new int[5];
        for (requests.position(0); count > 0; count--) {
            requests.get(request);
            matches[request[0]].act(seat, request[1], request[2], request[3], request[4]);
        }
    }

    /** Returns, for each requested slot, the action that repeats its script. */
    public int[] recorded(int seat, int count) {
        int[] actions = new int[4 * count];
        for (int row = 0; row < count; row++) {
            System.arraycopy(matches[requests.get(row)].recorded(seat), 0, actions, 4 * row, 4);
        }
        return actions;
    }

    public String error(int slot) {
        return matches[slot].error;
    }

    public int[] orders(int slot) {
        return matches[slot].log();
    }

    /** Returns a list to which each tick of this slot adds both seats' counts, then the units. */
    public List<int[]> film(int slot) {
        films.put(slot, new ArrayList<>());
        return films.get(slot);
    }

    public int[] units(int slot) {
        return matches[slot].describe();
    }

    /** Returns the cell of the unit that is being asked, or -1. */
    public int asked(int slot, int seat) {
        var unit = matches[slot].asked[seat];
        return unit == null ? -1 : unit.getX() + unit.getY() * matches[slot].board.getWidth();
    }
}
