"""The fitness gate: checks, mutants and verdicts."""
