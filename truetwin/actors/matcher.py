"""The matcher: it finds the route of each live request."""

from truetwin.actors.base import Actor
from truetwin.messages.events import StepMatched
from truetwin.messages.steps import Loaded
from truetwin.surface.own_routes import own_route


class Matcher(Actor):
    role = "matcher"
    handles = (Loaded,)

    def handle(self, message: Loaded) -> list[StepMatched]:
        request, router = message.loaded.exchange.request, self.setup.router
        route = router.route(request) if router else own_route(request, message.loaded.id_segments)
        return [StepMatched(probe=message.probe, step=message.step, route=route)]
