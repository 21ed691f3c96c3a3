"""The pairing of ids that every rule set builds on."""


class OneToOne:
    """Pairs in which each live id and each environment id appears once. The first pair wins."""

    def __init__(self) -> None:
        self.forward: dict[str, str] = {}
        self.backward: dict[str, str] = {}

    def add(self, live: str, env: str) -> bool:
        """Whether the pair is new and was kept."""
        if live in self.forward or env in self.backward:
            return False
        self.forward[live] = env
        self.backward[env] = live
        return True

    def release(self, live: str, env: str) -> None:
        """Forget whatever either id was paired with."""
        self.backward.pop(self.forward.pop(live, ""), None)
        self.forward.pop(self.backward.pop(env, ""), None)

    def contradicts(self, live: str, env: str) -> bool:
        return self.forward.get(live, env) != env or self.backward.get(env, live) != live
