import click


@click.command()
@click.argument("model_file", metavar="MODEL")
def explain(model_file: str) -> None:
    """Print a model's rules in plain words, with its scores.

    MODEL is a file that `breathwise train` wrote, or `starter` for the simulated example.

    \b
    Example:
      breathwise explain starter
    """
    from breathwise.models import load_model
    from breathwise.models.explanation import explain_model

    click.echo(explain_model(load_model(model_file)))
