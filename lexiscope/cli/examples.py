"""Commands that need no data of the user's own."""

import click

import lexiscope as lx


@click.command()
@click.option("--out", default="lexiscope-demo", show_default=True, help="The folder to write.")
def demo(out: str) -> None:
    """Decode a simulated MEG study, and draw where and when its features are."""
    click.echo(lx.summary(lx.demo(out), listed=10))
    click.echo(f"\nWrote the result and its figures in {out}. Open report.html there.")


@click.command()
@click.argument("name")
def fetch(name: str) -> None:
    """Download a public data set (such as nouns) or one of its files, and print the path."""
    click.echo(lx.datasets.fetch(name))
