"""Groups recorded times by their work, and judges each group against its target."""

from dataclasses import dataclass, field

from bench.targets import TARGETS, Target

OURS = "gpuclust"


@dataclass
class Race:
    work: str
    key: str | float | None = None  # of the target, or the ratio that is the target
    seconds: dict = field(default_factory=dict)  # by tool; None for an absent one
    qualities: dict = field(default_factory=dict)

    @property
    def ours(self):
        return self.seconds.get(OURS)

    @property
    def target(self):
        if isinstance(self.key, str):
            return TARGETS[self.key]
        return None if self.key is None else Target(self.work, {"": self.key})

    @property
    def ratios(self):
        """Each measured peer's time ÷ ours, the fastest peer first."""
        peers = sorted((s, tool) for tool, s in self.seconds.items() if s and tool != OURS)
        return {tool: s / self.ours for s, tool in peers} if self.ours else {}

    @property
    def absent(self):
        """The peers that were tried, or that the target names, and that have no time."""
        named = self.target.ratios if self.target else {}
        return [t for t in self.seconds | named if t not in ("", OURS) and not self.seconds.get(t)]

    @property
    def verdict(self):
        target = self.target
        if not self.ours:
            return "not measured"
        if target is None:
            return ""
        if target.seconds:
            return "met" if self.ours <= target.seconds else "missed"
        if not self.ratios:
            return "no peer ran"
        least = min(target.ratios.values())
        if any(ratio < target.ratios.get(tool, least) for tool, ratio in self.ratios.items()):
            return "missed"
        return "met against those present" if target.ratios.keys() & self.absent else "met"


def races_of(entries):
    races = {}
    for timing in (timing for entry in entries for timing in entry["times"]):
        race, tool = races.setdefault(timing["work"], Race(timing["work"])), timing["tool"]
        race.seconds[tool], race.qualities[tool] = timing["seconds"], timing["quality"]
        if timing["target"] is not None and (race.key is None or tool == OURS):
            race.key = timing["target"]
    return list(races.values())
