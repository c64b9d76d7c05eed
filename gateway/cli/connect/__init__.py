"""Sets a coding agent up to use the person's memory without being asked."""

import click

from gateway.cli import environment
from gateway.cli.connect.agents import AGENTS, Setup
from gateway.cli.invocation import advise
from gateway.cli.memory_server import Server, ServerError, find_server
from gateway.cli.output import printable
from gateway.cli.running import reporting_errors

_TOKEN = "MEMORIES_CENTER_TOKEN"


@click.command()
@click.argument("agent", type=click.Choice(list(AGENTS), case_sensitive=False))
@click.option(
    "--ask-to-save", is_flag=True, help="After a long turn, ask the agent to save what was decided."
)
@click.option("--dry-run", is_flag=True, help="Show the change, and make none.")
@click.option("--remove", is_flag=True, help="Take the server and the hooks out again.")
@reporting_errors()
def connect(agent: str, ask_to_save: bool, dry_run: bool, remove: bool) -> None:
    """Add your server to a coding agent, with hooks that bring memories into each chat."""
    server = None if remove else find_server()
    files = AGENTS[agent].edit(Setup(_mcp_url(server), ask_to_save) if server else None)
    changed = [file for file in files if file.is_changed]
    for file in changed:
        file.require_writable()
    for file in changed:
        if dry_run:
            click.echo(printable(file.difference().expandtabs(4)))
        else:
            file.write()
            click.echo(printable(f"{'Changed' if file.path.exists() else 'Deleted'} {file.path}"))
    if dry_run or not changed:
        click.echo("This was a dry run." if changed else "There is nothing to change.")
    elif server:
        _say_what_follows(agent)
    else:
        click.echo(f"{AGENTS[agent].name} no longer gets your memories.")
        advise("If it had signed in, revoke that connection on the web app's Connections page.")
    if server:
        _warn_if_hooks_would_be_silent(server)


def _mcp_url(server: Server) -> str:
    """Behind a tunnel, the hooks stay on this machine, but a sign-in needs the public address."""
    quickstart = environment.read_env_file(environment.quickstart_folder() / ".env")
    is_quickstart = quickstart.get("MEMORIES_CENTER_URL") == server.url
    return f"{quickstart.get('PUBLIC_URL', server.url) if is_quickstart else server.url}/mcp"


def _say_what_follows(agent: str) -> None:
    click.echo(f"Each new chat in {AGENTS[agent].name} now starts with its project's memories.")
    click.echo(
        "Memories of no project go to its model too. To keep them out, put them in a project, or\n"
        "run `memories login` and allow only some projects."
    )
    if agent == "codex":
        click.echo("These hooks, and no others, are marked as trusted. /hooks in Codex lists them.")
    click.echo(f"To let it save and search too, sign it in once: {AGENTS[agent].sign_in}.")


def _warn_if_hooks_would_be_silent(server: Server) -> None:
    if _TOKEN in environment.process_variables():
        advise(
            f"{_TOKEN} is not written anywhere, so the hooks have it only if the agent passes it "
            f"on. `memories login {server.url}` works wherever the agent is started."
        )
    try:
        server.call("memory_context", {"format": "lean", "token_budget": 100}, 5)
    except ServerError as error:
        advise(f"The hooks give no memories until this is mended: {error}")
