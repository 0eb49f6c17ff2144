"""The `qloop` command. Each subcommand imports what it needs itself, so that all of them start quickly."""

import click

from qloop_site.commands import client, operator

main = click.CommandCollection("qloop", [operator.commands, client.commands], help="Agents that loop.")
