"""python -m benchmarks.fleet [SHAPE ...]"""

import argparse

from benchmarks.fleet import interfaces
from benchmarks.fleet.measures import measure
from benchmarks.fleet.workload import Shape

SHAPES = {
    "200": Shape(),
    "20": Shape(stacks=20),
    "2000": Shape(stacks=2000),
    "repositories": Shape(repositories=200),
    "charts": Shape(charts=True),
    "history": Shape(revisions=10),
    "files": Shape(other_files=20_000),
    "one-worker": Shape(workers=1),
    "two-workers": Shape(workers=2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the controller against git pull and docker stack deploy.")
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"any of {', '.join(SHAPES)}; by default 200")
    parser.add_argument("--interfaces", action="store_true", help="time every route, page and command instead")
    parser.add_argument("--installs", type=int, default=3, metavar="N", help="how often each contender installs")
    parser.add_argument("--idle", type=int, default=60, metavar="SECONDS", help="how long to measure idle CPU")
    parser.add_argument("--soak", type=int, default=0, metavar="SECONDS", help="how long to watch memory under commits")
    arguments = parser.parse_args()
    if unknown := set(arguments.shapes) - SHAPES.keys():
        parser.error(f"unknown shape {', '.join(unknown)}")
    if arguments.interfaces:
        interfaces.report()
        return
    for name in arguments.shapes or ["200"]:
        print(f"\n{SHAPES[name]}\n{'':28}{'ours':>9}{'baseline':>10}{'baseline/ours':>15}", flush=True)
        for figure in measure(SHAPES[name], arguments.installs, arguments.idle, arguments.soak):
            against = f"{figure.baseline:10.2f}{figure.baseline / figure.ours:14.1f}x" if figure.baseline else ""
            print(f"{figure.name:28}{figure.ours:9.2f}{against:25}  {figure.unit}", flush=True)


if __name__ == "__main__":
    main()
