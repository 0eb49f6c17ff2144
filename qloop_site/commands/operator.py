"""The commands that work on the install itself."""

import click

commands = click.Group()


@commands.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--no-worker", is_flag=True, help="Serve only pages and the API; `qloop worker` runs the agents.")
def serve(host: str, port: int, no_worker: bool) -> None:
    """Run the site, the scheduler and the agents."""
    from qloop_site.serving import serve

    serve(host, port, with_engine=not no_worker)


@commands.command()
@click.option("--user", required=True)
@click.option("--team", required=True)
@click.option("--role", type=click.Choice(["owner", "editor", "viewer"]), help="Default for a new member: owner.")
def token(user: str, team: str, role: str | None) -> None:
    """Print a new API token, making the user and the team where they are missing."""
    from qloop_site.startup import open_install

    open_install()
    from loops.teams.founding import enrol
    from loops.teams.tokens import issue_token

    click.echo(issue_token(enrol(user, team, role), "qloop token"))
