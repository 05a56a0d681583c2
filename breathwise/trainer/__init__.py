"""Rule learners, voting and evaluation. Needs the `train` extra."""
