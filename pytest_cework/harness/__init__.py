"""A sealed place to run programs in, and the means to see what they did there."""
