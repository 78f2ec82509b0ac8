"""Evolve a winner against AirMan with NEAT, through the course's interface.

pip install neat-python
python examples/evoman_neat.py
"""

from pathlib import Path

import neat

from sparring.evoman import Controller, Environment


class NeatController(Controller):
    def set(self, genome, n_inputs):
        self.network = neat.nn.FeedForwardNetwork.create(genome, config)

    def control(self, sensors, genome):
        outputs = self.network.activate((sensors / 100).tolist())
        return [output > 0.5 for output in outputs]


def evaluate(genomes, config):
    for _, genome in genomes:
        genome.fitness = env.play(pcont=genome)[0]


kinds = (neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet)
config = neat.Config(*kinds, neat.DefaultStagnation, Path(__file__).with_suffix(".ini"))
env = Environment(enemies=[2], player_controller=NeatController(), logs="off")

if __name__ == "__main__":
    population = neat.Population(config)
    best = population.run(evaluate, 50)
    fitness, player_life, enemy_life, frames = env.play(pcont=best)
    print(f"Generation {population.generation}: fitness {fitness:.1f} in {frames} frames")
    print(f"Player's life {player_life:g}, enemy's life {enemy_life:g}")
