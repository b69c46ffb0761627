"""`make demo`: run the demo until Ctrl-C, and say what to try."""

import os
import select
import shlex
import signal
import sys
import threading
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from devtools.demo import Demo
from devtools.demo.swarms import PUBLIC_IMAGE, DemoError, Destination, own_docker_host, own_swarm, throwaway_swarm
from devtools.sandbox import obstacle

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
OFFER = """\
The demo cannot start a swarm of its own: {reason}
It can use your swarm at {docker_host} instead. There it would deploy five small
stacks named demo-…, which publish no port, and remove them when it stops. The image
{image}, which the nodes pull, would stay.
Use your swarm? [y/N] """
GUIDE = """
swarmcli-cd is running.

  Address  {url}
  Token    {token}
  Log      {log}

hello follows git, shop waits with a change, greeter ran a job first, and mailer is broken.

In another terminal{as_root}, point the client at it:

    export SWARMCLI_CD_SERVER={url}
    export SWARMCLI_CD_ADMIN_TOKEN={token}
    export DOCKER_HOST={docker_host}
    export PATH={programs}:"$PATH"
    cd {repository}
    swarmcli-cd app list

1. Commit a change, and see it roll out by itself:

    echo "Hello at $(date)" > hello/index.html
    git commit -am "Change the page"
    sleep 5; swarmcli-cd app history hello

2. Review the change that shop is waiting with, and deploy it:

    swarmcli-cd app diff shop
    swarmcli-cd app sync shop --wait

Press Ctrl-C to stop the demo and remove all that it made."""


def main() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt)
    threading.Thread(target=_pass_on_hangup, daemon=True).start()
    try:
        with suppress(KeyboardInterrupt), ExitStack() as cleanup:
            demo = cleanup.enter_context(Demo(_choose_swarm()))
            cleanup.callback(_ignore_signals)
            print(_guide(demo), flush=True)
            demo.wait()
    except DemoError as error:
        sys.exit(str(error))


def _choose_swarm() -> AbstractContextManager[Destination]:
    swarm = throwaway_swarm()
    if reason := obstacle():
        docker_host = own_docker_host()
        print(OFFER.format(reason=reason, docker_host=docker_host, image=PUBLIC_IMAGE), end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise DemoError("Nothing was started.")
        swarm = own_swarm(docker_host)
    print("Starting a controller, and deploying four applications…", flush=True)
    return swarm


def _guide(demo: Demo) -> str:
    return GUIDE.format(
        url=demo.url,
        token=demo.token,
        log=demo.log,
        as_root=", as root" if os.geteuid() == 0 else "",
        docker_host=shlex.quote(demo.docker_host),
        programs=shlex.quote(str(Path(sys.executable).parent)),
        repository=shlex.quote(str(demo.repository)),
    )


def _pass_on_hangup() -> None:
    """Under `ssh -t HOST make demo`, only make is told that the terminal has gone, and it waits for us."""
    terminal = select.poll()
    terminal.register(sys.stdout, select.POLLHUP)
    if any(events & select.POLLHUP for _, events in terminal.poll()):
        os.kill(os.getpid(), signal.SIGHUP)


def _interrupt(*_: object) -> None:
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    """So that a second Ctrl-C cannot cut the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


if __name__ == "__main__":
    main()
