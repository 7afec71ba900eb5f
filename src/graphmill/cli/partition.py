import click


@click.command("partition")
def partition() -> None:
    raise NotImplementedError
