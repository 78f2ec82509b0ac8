"""The state of a battle, and the public record of it."""
