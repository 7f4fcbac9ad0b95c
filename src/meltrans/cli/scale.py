"""Commands that serve many users or many files."""

from typing import Annotated, Literal

from typer import Argument, Exit, Option

from meltrans.cli import options as o


def serve(
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs an API key.")] = "127.0.0.1",
    api_key: Annotated[
        str | None, Option(envvar="MELTRANS_API_KEY", help="Safer given in the environment.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(help="A name by which clients reach this server.", metavar="NAME")
    ] = None,
    max_upload_mb: Annotated[int, Option(min=1, help="The largest request.")] = 500,
    max_hours: Annotated[float, Option(min=1e-4, help="The longest recording or stream.")] = 4,
    max_requests: Annotated[int, Option(min=1, help="Uploads in progress at once.")] = 32,
    max_streams: Annotated[int, Option(min=1, help="Live streams at once.")] = 48,
    priors: o.Priors = None,
    model: o.Model = None,
    threads: o.Threads = None,
) -> None:
    """Serve the web page, the HTTP API and live streams."""
    from meltrans import server

    settings = server.Settings(
        host=host,
        port=port,
        api_key=api_key,
        allowed_hosts=tuple(allow_host or ()),
        max_upload_mb=max_upload_mb,
        max_hours=max_hours,
        max_requests=max_requests,
        max_streams=max_streams,
        model=model,
        threads=threads,
        priors=o.priors(priors),
    )
    server.serve(settings)


def batch(
    source: Annotated[
        str, Argument(help="A folder, a manifest or an object-store URI.", metavar="INPUT")
    ],
    out: Annotated[str, Option(help="A folder or URI for the Parquet files.", metavar="DIR")],
    rows: Annotated[
        Literal["file", "segment", "summary"], Option(help="What a row stands for.")
    ] = "file",
    address: Annotated[
        str | None, Option(help="A Ray cluster to join.", show_default="a local Ray")
    ] = None,
    channels: o.Channels = "mix",
    segments: o.Segments = None,
    explain: o.Explain = False,
    priors: o.Priors = None,
    model: o.Model = None,
    threads: o.Threads = None,
) -> None:
    """Work through a large collection on Ray. Run it again to do what is missing."""
    import meltrans

    counts = meltrans.batch(
        source,
        out,
        rows=rows,
        address=address,
        channels=channels,
        segments=segments,
        explain=explain,
        priors=o.priors(priors),
        model=model,
        threads=threads,
    )
    print(f"{counts.done} files done, {counts.skipped} done before, {counts.failed} failed: {out}")
    raise Exit(int(counts.failed > 0))
