"""The goals as an SVG bar chart. It brings its own background, and so reads the same on light and dark pages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from .goals import GoalResult
from .report import number

WIDTH, LINE = 860, 19
ZERO, ONE = 370, 600  # where these ratios are drawn
LONGEST = 1.4  # a longer bar is cut off, and ends in a point
INK, FAINT, RULE, MET, MISSED = "#1f2328", "#59636e", "#d1d9e0", "#4c8fd6", "#e8833a"


@dataclass(frozen=True)
class Bar:
    result: GoalResult
    ratio: float
    goal: float
    caption: str


def x_of(ratio: float) -> int:
    return round(ZERO + min(ratio, LONGEST) * (ONE - ZERO))


def text(x: int, y: int, content: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}"{attributes and " "}{attributes}>{content}</text>'


def draw_bar(bar: Bar, y: int) -> Iterator[str]:
    result = bar.result
    name = result.outcome.row.workload + result.goal.candidate.name.removeprefix("bobbin")
    yield text(ZERO - 8, y, f'{escape(name)} <tspan fill="{FAINT}">({escape(result.unit)})</tspan>',
               'text-anchor="end"')
    end = "l8 6-8 6" if bar.ratio > LONGEST else "v12"
    colour = MISSED if result.met == "no" else MET
    yield f'<path d="M{ZERO} {y - 10}H{x_of(bar.ratio)}{end}H{ZERO}" fill="{colour}"/>'
    yield f'<path d="M{x_of(bar.goal)} {y - 12}v16" stroke="{INK}" stroke-width="2"/>'
    yield text(x_of(LONGEST) + 14, y, escape(bar.caption))


def draw_panel(title: str, bars: Sequence[Bar], top: int) -> Iterator[str]:
    yield text(16, top, title, 'font-weight="bold"')
    for ratio in (0, 0.25, 0.5, 0.75, 1, 1.25):
        yield text(x_of(ratio), top, str(ratio), f'text-anchor="middle" fill="{FAINT}"')
        yield f'<path d="M{x_of(ratio)} {top + 5}v{len(bars) * LINE}" stroke="{FAINT if ratio == 1 else RULE}"/>'
    for line, bar in enumerate(bars, 1):
        yield from draw_bar(bar, top + line * LINE)


def draw(results: Sequence[GoalResult]) -> str:
    """Leaves out the goals that give no ratio: those whose peers did not run, and limits of zero."""
    beside_peers = [Bar(each, each.ratio_to(peer), each.goal.bound, f"{each.ratio_to(peer):.2f} × {peer.name}")
                    for each in results if (peer := each.best_peer)]
    beside_limits = [Bar(each, each.value / each.goal.bound, 1, f"{number(each.value)} of {each.goal.bound:,}")
                     for each in results if each.goal.bound and not each.goal.peers]
    shapes = [text(16, 26, "Shorter is better. The mark is the goal: a blue bar meets it, and an orange one does not.")]
    top = 56
    for title, bars in (("bobbin ÷ the goal's peer", beside_peers), ("bobbin ÷ a fixed limit", beside_limits)):
        if bars:
            shapes += draw_panel(title, bars, top)
            top += (len(bars) + 2) * LINE
    height = top - LINE
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}" role="img">',
        "<title>bobbin beside its peers and its goals</title>",
        f'<rect x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="6" fill="#fff" stroke="{RULE}"/>',
        *shapes, "</svg>\n"])
