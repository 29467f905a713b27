"""Each verb: a typed request in, and a typed reply or a refusal out."""
