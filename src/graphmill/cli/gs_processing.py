import click


@click.command("gs-processing")
def gs_processing() -> None:
    raise NotImplementedError
