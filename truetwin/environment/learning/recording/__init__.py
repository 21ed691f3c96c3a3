"""A recording as the learner reads it."""
