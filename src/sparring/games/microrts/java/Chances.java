package sparring;

import java.util.Random;

/** What Coac gets where it asks for `new Random()`, which would take its seed from the clock. */
public final class Chances extends Random {
    static final Random SEEDS = new Random();

    public Chances() {
        super(SEEDS.nextLong());
    }
}
