import sparring


class Kuhn(sparring.SimpleGame):
    """Each seat antes a chip and gets a jack, a queen or a king. One more chip may be bet."""

    actions = ("pass", "bet")

    def reset(self, rng):
        self.cards, self.bets, self.turn = list(rng.permutation(3)), "", 0

    def observe(self, seat):
        card = [self.cards[seat] == card for card in range(3)]
        return card + [self.bets == bets for bets in ("", "p", "b", "pb")]

    def step(self, action):
        self.bets += "pb"[action]
        self.turn = 1 - self.turn
        if self.bets.endswith("bp"):  # A fold.
            return (1, -1) if self.turn == 0 else (-1, 1)
        if self.bets.endswith(("pp", "bb")):
            stake = 1 + action
            return (stake, -stake) if self.cards[0] > self.cards[1] else (-stake, stake)

    def text(self, seat):
        card = ("jack", "queen", "king")[self.cards[seat]]
        bets = ", ".join(self.actions["pb".index(bet)] for bet in self.bets)
        return f"You hold the {card}. So far: {bets or 'nothing'}."

    def redraw(self, seat, rng):
        self.cards[1 - seat], self.cards[2] = rng.permutation([self.cards[1 - seat], self.cards[2]])
