"""How far is the J that `fit` expects from the J on unseen footage, and how often does its interval hold?

python -m benchmarks accuracy estimate ../shared/field [--track field-25]
"""

from statistics import fmean

from benchmarks.accuracy.episodes import episodes, parser
from fewvos import Segmenter


def main() -> None:
    given = parser(__doc__).parse_args()
    print("| Domain | Estimate | Interval | True J | Forecast for 5 times the examples |\n" + "|---" * 5 + "|")
    errors, held = [], 0
    for episode in episodes(given):
        segmenter = Segmenter.fit(episode.examples, preset=given.preset)
        true_j, accuracy = episode.j(segmenter.segment(episode.video)), segmenter.estimate_accuracy()
        low, high = (100 * end for end in accuracy.interval)
        errors.append(100 * accuracy.j - true_j)
        held += low <= true_j <= high
        print(
            f"| {episode.name} | {100 * accuracy.j:.1f} | {low:.1f} to {high:.1f} | {true_j:.1f} "
            f"| {100 * max(accuracy.forecast.values()):.1f} |",
            flush=True,
        )
    print(f"Off by {fmean(map(abs, errors)):.1f} J on average, with a bias of {fmean(errors):+.1f}.")
    print(f"The interval holds in {held} of {len(errors)}.")


if __name__ == "__main__":
    main()
