"""The rules of a fight, compiled: its state, the physics, the enemies, the shots and one frame."""
