import click


@click.command("gs-partition")
def gs_partition() -> None:
    raise NotImplementedError
