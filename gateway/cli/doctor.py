import sys
from pathlib import Path

import click

from gateway.cli.invocation import with_runnable_commands
from gateway.cli.output import printable, show_rows
from gateway.cli.running import runs


@click.command()
@click.argument("url")
@click.option(
    "--ca-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A PEM file of extra certificate authorities to trust.",
)
@runs
async def doctor(url: str, ca_file: Path | None) -> None:
    """Check a server as an assistant would, and say what to mend.

    URL is the address that you give to assistants, with or without /mcp.
    """
    import httpx

    from gateway.cli.doctor_checks import examine
    from gateway.config.setting_types import origin
    from gateway.errors import BadSettings
    from gateway.runtime.outbound import tls_context

    try:
        address = origin(url.strip().rstrip("/").removesuffix("/mcp"))
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="URL") from None
    try:
        tls = tls_context(ca_file)
    except BadSettings:
        raise click.BadParameter("must be a readable PEM file", param_hint="--ca-file") from None
    # Each check sets its own deadline.
    async with httpx.AsyncClient(verify=tls, trust_env=False, timeout=None) as http:  # noqa: S113
        findings = await examine(http, address)
    if sys.stdout.isatty():
        # Sentences and not a table, whose columns would break the URLs that are to be copied.
        for each in findings:
            mark = click.style("ok   ", "green") if each.ok else click.style("FAULT", "red")
            cure = f"\n      {with_runnable_commands(each.cure)}" if each.cure else ""
            click.echo(f"{mark} {printable(each.detail + cure)}")
    else:
        show_rows(findings, ("check", "ok", "detail", "cure"))
    if not all(finding.ok for finding in findings):
        raise SystemExit(1)
