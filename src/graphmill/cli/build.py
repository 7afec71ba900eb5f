import click


@click.command("build")
def build() -> None:
    raise NotImplementedError
