import sparring


class Nim(sparring.SimpleGame):
    """Take one, two or three stones. Whoever takes the last one wins."""

    actions = 3

    def reset(self, rng):
        self.stones, self.turn = 10, 0

    def legal(self):
        return [take <= self.stones for take in (1, 2, 3)]

    def observe(self, seat):
        return [self.stones == n for n in range(11)]

    def step(self, action):
        self.stones -= action + 1
        if not self.stones:
            return (1, -1) if self.turn == 0 else (-1, 1)
        self.turn = 1 - self.turn
