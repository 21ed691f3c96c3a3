"""typer's commands, with our own help and a quicker way to read a plain line."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

from truetwin.cli.help import is_argument, page
from truetwin.cli.plain_arguments import plain_values


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values = None if ctx.resilient_parsing else plain_values(self, ctx, args)
        if values is None:
            return super().parse_args(ctx, args)
        ctx.params.update(values)
        return []

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(it.metavar or "" for it in self.params if is_argument(it))]

    def get_help(self, ctx: Any) -> str:
        return page(self, ctx)


class Group(TyperGroup):
    def get_help(self, ctx: Any) -> str:
        shown = {name: it.help or "" for name, it in self.commands.items() if not it.hidden}
        return page(self, ctx, ((name, text.partition("\n")[0]) for name, text in shown.items()))
