import click
import uvicorn
from django.conf import settings

from qloop_site.startup import open_install


def serve(host: str, port: int, *, with_engine: bool) -> None:
    open_install()
    from loops.teams.first_start import claim_path
    from qloop_site.asgi import build

    url = settings.PUBLIC_URL or f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
    click.echo(f"qloop is at {url}")
    if path := claim_path():
        click.echo(f"Open this link to create the first account:\n\n    {url}{path}\n")
    application = build(with_engine=with_engine)
    uvicorn.run(
        application, host=host, port=port, lifespan="on", log_config=None, access_log=False, timeout_graceful_shutdown=1
    )
