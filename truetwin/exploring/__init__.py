"""Which calls to make of a running application. The choice depends only on a seed and on the answers."""
