"""Overloads Fieldstone, or soaks it in mixed work. The exit status is 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from harness.fieldstone_program import Program
from harness.process import BenchError
from stress_tests import overload, soak
from stress_tests.subject import loaded


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/stress", description=__doc__)
    parser.add_argument("test", choices=["overload", "soak"])
    parser.add_argument("--binary", type=Path, help="instead of running scripts/build")
    parser.add_argument("--cluster", action="store_true", help="a broker and four shard servers")
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--memory", type=int, default=256, metavar="MIB", help="of each server")
    parser.add_argument("--seconds", type=float, default=10, help="of each overload")
    parser.add_argument("--workloads", nargs="+", choices=list(overload.WORKLOADS))
    parser.add_argument("--minutes", type=float, default=20, help="of the soak")
    parser.add_argument(
        "--shared-cores", action="store_true", help="let the load take the servers' processors"
    )
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="fieldstone-stress-") as directory:
            program = Program(args.binary, Path(directory) / "servers.log")
            apart = args.test == "overload" and not args.shared_cores
            size = (args.documents, args.memory)
            with loaded(program, *size, cluster=args.cluster, apart=apart) as subject:
                if args.test == "soak":
                    misses = soak.run(subject, args.minutes)
                else:
                    names = args.workloads or list(overload.WORKLOADS)
                    misses = overload.run(subject, names, args.seconds)
    except BenchError as error:
        misses = [str(error)]
    for miss in misses:
        print(f"FAILED: {miss}")
    if not misses:
        print("PASSED")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
