"""Times qloop on seeded data. docs/performance.md has the method and the figures."""

import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import click

from tests.benchmarks.session import PARTS, measure

DATABASES = ("sqlite", "postgresql")
STALL_MS = 100


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--database", "databases", multiple=True, type=click.Choice(DATABASES), default=DATABASES)
@click.option("--size", "sizes", multiple=True, default=(1000, 10_000), help="In tasks; the other data follows.")
@click.option("--seed", default=0)
@click.option("--json", "file", type=click.File("w"), help="Also write every figure to this file, a table a line.")
def main(parts, databases, sizes, seed, file):
    for database in databases:
        smaller = {}
        for size in sorted(sizes):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                wanted = [part for part in PARTS if part in (parts or PARTS)]
                rows = process.submit(measure, database, size, seed, wanted).result()
            click.echo(f"\n{database}, {size:,} tasks; times in ms")
            for name, row in rows.items():
                figures = "  ".join(f"{key} {value:.{int(key == '% core')}f}" for key, value in row.items())
                click.echo(f"{name:64} {figures}  {_remarks(row, smaller.get(name, {}))}".rstrip())
            smaller = rows
            if file:
                click.echo(json.dumps({"database": database, "size": size, "rows": rows}), file)


def _remarks(row, smaller):
    """What deserves a look, alone or beside the same work at the size before."""
    remarks = ["BLOCKS THE LOOP"] if row.get("stall", 0) > STALL_MS else []
    if row.get("queries", 0) > smaller.get("queries", 1e9):
        remarks.append("MORE QUERIES")
    if (growth := row.get("p50", 0) / max(smaller.get("p50", 1e9), 10)) > 2:
        remarks.append(f"GREW {growth:.1f} TIMES")
    return ", ".join(remarks)


if __name__ == "__main__":
    main()
