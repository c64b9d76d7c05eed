import gc

import click

from gateway.cli.account_flags import auth_config_flag, web_origin_flag, with_account_flags
from gateway.cli.default_model import fetching_model, with_ready_model
from gateway.cli.environment import variables
from gateway.cli.running import runs


@click.command()
@auth_config_flag
@web_origin_flag
@runs
async def serve(auth_config: str | None, web_origins: tuple[str, ...]) -> None:
    """Serve OAuth, /mcp and /v1, as the environment or .env configures it."""
    gc.disable()  # Until the server starts: imports make many objects and no garbage.
    from gateway.config.settings import TO_SERVE, Settings
    from gateway.runtime import logs
    from gateway.wiring.oauth_state import open_oauth_state
    from seed.startup import seed_instead_of_serving

    settings = Settings.load(with_account_flags(variables(), auth_config, web_origins), *TO_SERVE)
    logs.configure()
    async with open_oauth_state(settings) as oauth:
        email, password = settings.admin_email, settings.admin_password
        if message := await seed_instead_of_serving(oauth.owner, email, password):
            click.echo(message)
            return

    from gateway.app import create_app
    from gateway.runtime import server
    from gateway.services import open_services

    async with open_services(with_ready_model(settings)) as services:
        app = create_app(services)
        with server.listen(settings.host, settings.port) as listener:
            async with fetching_model(services):
                await server.serve(app, listener, services.jobs)
