"""What is known of how a run was fitted. `as_plain` is `metrics.json` and `Run.metrics`."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from hiddenflow.fitting.effort import Effort

_NUMBERS = ("Re", "Pe", "Ri")


class Finding(NamedTuple):
    """A `serious` one means that the hidden fields should not be used. Others limit what the run gives."""

    name: str
    text: str
    advice: str
    serious: bool = True


class Agreement(NamedTuple):
    """One recorded quantity's RMS errors and noise in its own unit, and the `unexplained` share of its scale."""

    held_points: float | None
    held_frames: float | None
    noise: float
    unexplained: float


@dataclass
class Evidence:
    """`misfits` and their `units` are by the instruments' labels. `residuals` are relative to each equation's
    largest term.

    `speed` is the RMS of the fit, `free_fall` the speed that its buoyancy would give, and `buoyant_work` the
    correlation of the two. All are taken where the fit is `determined`, which is that share of the fluid.
    """

    misfits: dict[str, Agreement]
    units: dict[str, str]
    residuals: dict[str, float]
    determined: float
    outlier_share: float = 0.0
    speed: float = 0.0
    free_fall: float = 0.0
    buoyant_work: float = 0.0


@dataclass
class Verdict:
    findings: list[Finding]
    evidence: Evidence

    @property
    def passed(self) -> bool:
        return not any(finding.serious for finding in self.findings)

    @property
    def headline(self) -> str:
        if not self.passed:
            return "Do not rely on this fit."
        return "The fit passes its checks" + (", within the limits below." if self.findings else ".")

    @property
    def objections(self) -> str:
        """The serious findings, with their advice."""
        return " ".join(f"{each.text} {each.advice}" for each in self.findings if each.serious)

    def lines(self) -> list[str]:
        findings = (f"  [{finding.name}] {finding.text} {finding.advice}" for finding in self.findings)
        return [f"Verdict: {self.headline}", *findings]

    def as_plain(self) -> dict[str, Any]:
        misfits = {label: each._asdict() for label, each in self.evidence.misfits.items()}
        findings = [finding._asdict() for finding in self.findings]
        return {"passed": self.passed, "findings": findings} | vars(self.evidence) | {"misfits": misfits}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Verdict":
        evidence = Evidence(**{key.name: plain[key.name] for key in fields(Evidence)})
        evidence.misfits = {label: Agreement(**each) for label, each in plain["misfits"].items()}
        return cls([Finding(**finding) for finding in plain["findings"]], evidence)


@dataclass
class InstrumentFacts:
    """`data` is what `inspect` says of its record. `offsets` are rows of a time and the offset then."""

    data: dict[str, Any]
    is_probe: bool = False
    blur: float | None = None
    offsets: list[list[float]] | None = None


@dataclass
class Diagnostics:
    """`spans` are the windows' ranges of frames, and `data` is the largest instrument's. Older runs lack some."""

    effort: Effort
    numbers: dict[str, float] = field(default_factory=dict)
    instruments: dict[str, InstrumentFacts] = field(default_factory=dict)
    verdict: Verdict | None = None
    data: dict[str, Any] | None = None
    terms: list[str] | None = None
    windows: int | None = None
    spans: list[list[int]] | None = None
    ranks: int | None = None
    share_of_samples: float | None = None
    extended: bool | None = None
    fingerprint: Any = None

    def as_plain(self) -> dict[str, Any]:
        plain = {key: value for key, value in vars(self).items() if key not in ("effort", "numbers")}
        plain["instruments"] = {name: asdict(facts) for name, facts in self.instruments.items()} or None
        plain["verdict"] = self.verdict and self.verdict.as_plain()
        return self.effort.as_plain() | self.numbers | {key: value for key, value in plain.items() if value is not None}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Diagnostics":
        own = {key.name: plain[key.name] for key in fields(cls) if key.name in plain}
        own["instruments"] = {name: InstrumentFacts(**facts) for name, facts in plain.get("instruments", {}).items()}
        own["verdict"] = Verdict.from_plain(plain["verdict"]) if "verdict" in plain else None
        return cls(Effort.from_plain(plain), {name: plain[name] for name in _NUMBERS if name in plain}, **own)
