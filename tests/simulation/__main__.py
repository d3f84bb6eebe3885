"""python -m tests.simulation --steps 100000 --seed 1"""

import argparse
import json
import sys
from itertools import count

from tests.simulation.runner import STEPS_IN_A_LIFE, Run


def main():
    options = _parser().parse_args()
    run, failures = Run(options.seed, options.favour_rare), []
    steps_left = options.steps
    for life in count(options.life):
        length = min(steps_left, STEPS_IN_A_LIFE)
        failure = run.live(life, length)
        steps_left -= max(failure.step, 1) if failure else length
        if failure:
            failures.append(failure)
            print(_describe(failure, options, options.steps - steps_left), file=sys.stderr)
        if not steps_left or (failure and not options.keep_going):
            break
    if options.json:
        print(json.dumps({"steps": run.counts, "situations": run.situations, "failures": len(failures)}))
    else:
        print(_summary(run, failures))
    return 1 if failures else 0


def _parser():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description="Simulate the whole daemon.")
    parser.add_argument("--steps", type=int, default=2_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--life", type=int, default=1, help=f"the life to begin with; each has {STEPS_IN_A_LIFE} steps")
    parser.add_argument("--favour-rare", action="store_true", help="prefer steps whose situations are not reached yet")
    parser.add_argument("--keep-going", action="store_true", help="after a failure, go on with the next life")
    parser.add_argument("--json", action="store_true", help="print the counts as JSON")
    return parser


def _describe(failure, options, steps_so_far):
    if options.favour_rare:  # its weights depend on the earlier lives
        replay = f"--life {options.life} --steps {steps_so_far} --favour-rare" + " --keep-going" * options.keep_going
    else:
        replay = f"--life {failure.life} --steps {max(failure.step, 1)}"
    lines = [
        f"FAILED with seed {options.seed}, in life {failure.life}, at step {failure.step}: {failure.message}",
        "The last steps:",
        *(f"  {each}" for each in failure.steps),
        "The last calls:",
        *(f"  {each}" for each in failure.calls),
        f"Its files are kept in {failure.folder}",
        f"Replay it with: python -m tests.simulation --seed {options.seed} {replay}\n",
    ]
    return "\n".join(lines)


def _summary(run, failures):
    lines = [
        f"{'Step':<52}{'Times':>8}{'Seconds':>9}",
        *(f"{each.name:<52}{run.counts[each.name]:>8,}{run.seconds[each.name]:>9.1f}" for each in run.steps),
        f"\n{'Rare situation':<52}{'Times':>8}",
        *(f"{name:<52}{times:>8,}" for name, times in run.situations.items()),
        f"\nSeed {run.seed}: {run.counts.total():,} steps in {run.seconds.total():.0f} s. Failures: {len(failures)}.",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(main())
