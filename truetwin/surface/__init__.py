"""From exchanges to tools, and from a request to its tool and arguments."""
