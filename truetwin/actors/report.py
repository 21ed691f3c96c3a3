"""The report actor: it folds each probe's segment of the log."""

from truetwin.actors.base import Actor
from truetwin.messages.commands import DeliverReport, FoldSegment
from truetwin.reports.fold import fold_probe


class Reporter(Actor):
    role = "report"
    handles = (FoldSegment,)

    def handle(self, message: FoldSegment) -> list[DeliverReport]:
        return [DeliverReport(message.probe, fold_probe(message.events))]
