import click


@click.command("gs-repartition")
def gs_repartition() -> None:
    raise NotImplementedError
