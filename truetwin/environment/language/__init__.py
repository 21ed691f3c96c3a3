"""What a model is written in: expressions over a store, conditions, and the queries of a list."""
