"""The commands that work on the install itself."""

from pathlib import Path
from typing import Any

import click

from qloop_site.explaining import explained


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        with explained(click.ClickException):
            return super().invoke(ctx)


commands = click.Group()
commands.command_class = Command


@commands.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--no-worker", is_flag=True, help="Serve only pages and the API; `qloop worker` runs the agents.")
def serve(host: str, port: int, no_worker: bool) -> None:
    """Run the site, the scheduler and the agents."""
    from qloop_site.serving import serve

    serve(host, port, with_engine=not no_worker)


@commands.command()
def worker() -> None:
    """Run the scheduler and the agents, on PostgreSQL and Redis."""
    from qloop_site.serving import work

    work()


@commands.command()
@click.option("--user", required=True, help="The user's name.")
@click.option("--team", required=True, help="The team's name.")
@click.option("--role", type=click.Choice(["owner", "editor", "viewer"]), help="Default for a new member: owner.")
def token(user: str, team: str, role: str | None) -> None:
    """Print a new API token, making the user and the team where they are missing."""
    from qloop_site.startup import open_install

    open_install()
    from loops.teams.founding import enrol
    from loops.teams.tokens import issue_token

    click.echo(issue_token(enrol(user, team, role), "qloop token"))


@commands.command("reset-password")
@click.argument("user")
def reset_password(user: str) -> None:
    """Give USER a new random password, and print it."""
    from qloop_site.startup import open_install

    open_install()
    from loops.teams.accounts import reset_password

    click.echo(reset_password(user))


@commands.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy an embedded install to FILE, also while it runs."""
    from qloop_site.backups import back_up

    back_up(file)
    click.echo(f"Backed up to {file}. It holds the key to the stored secrets, so keep it private.")


@commands.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty data folder from the backup FILE."""
    from qloop_site.backups import restore

    click.echo(f"Restored into {restore(file)}. Its tasks go on when you run `qloop serve`.")


@commands.command("move-to-postgres")
def move_to_postgres() -> None:
    """Copy a stopped embedded install into the empty database at DATABASE_URL."""
    from qloop_site.data_folder import KEY, data_folder
    from qloop_site.moving import move_to_postgres

    click.echo(f"Moved {move_to_postgres():,} rows. From now on, start qloop only with this DATABASE_URL.")
    if (key := data_folder() / KEY).exists():
        click.echo(f"Every process also needs QLOOP_SECRET_KEY, set to the text in {key}")
