"""The command that lends Gleanwell to someone's own assistant."""

from typing import Annotated

import typer

from gleanwell.cli.console import open_store

commands = typer.Typer()


@commands.command()
def mcp(
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="HOST:PORT", help="A private address that the client may reach.")
    ] = None,
    allow_secret: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A secret that the client may have sent to a site.")
    ] = None,
) -> None:
    """Serve the tools over MCP, on standard input and output, so that an assistant can author, run and read tasks."""
    from gleanwell.mcp_server import server
    from gleanwell.workflow.drafts.allowance import Allowance
    from gleanwell.workflow.drafts.assisting import Assistance

    with open_store() as store, Assistance(store, Allowance(allow_host or [], allow_secret or [])) as assistance:
        server(assistance).run("stdio")
