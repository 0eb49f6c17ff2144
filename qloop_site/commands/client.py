"""The commands that talk to a server through its API."""

import click

commands = click.Group()
