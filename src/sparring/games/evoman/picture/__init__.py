"""A fight as a picture, in drawings of our own: `scenery`, `fighters`, `shots`, then `scene`."""
